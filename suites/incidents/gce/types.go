package gce

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "gce.unflake.test", Version: "v1"}
	s.AddKnownTypes(version, &Group{}, &GroupList{}, &Instance{}, &InstanceList{}, &DeleteOp{}, &DeleteOpList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Group is the instances of its namespace.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
// +kubebuilder:subresource:status
type Group struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   GroupSpec   `json:"spec"`
	Status GroupStatus `json:"status"`
}

// GroupList is a list of that kind.
// +kubebuilder:object:root=true
type GroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Group `json:"items"`
}

// GroupSpec is what should become of a group.
// +kubebuilder:object:generate=true
type GroupSpec struct {
	Doomed []string `json:"doomed,omitempty"`
}

// GroupStatus is what the scaler has done.
type GroupStatus struct {
	HandledGeneration int64 `json:"handledGeneration,omitempty"`
	// Attempts counts the batches that were refused.
	Attempts int `json:"attempts,omitempty"`
}

// Result is how an operation ended.
type Result string

// The results.
const (
	Done    Result = "Done"
	Refused Result = "Refused"
)

// Instance is a virtual machine.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Instance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// DeletedBy is the operation that is deleting it, if one is.
	DeletedBy string `json:"deletedBy,omitempty"`
}

// InstanceList is a list of that kind.
// +kubebuilder:object:root=true
type InstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Instance `json:"items"`
}

// DeleteOp is a request to the cloud to delete a batch of instances.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type DeleteOp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Names       []string `json:"names,omitempty"`
	SkipInvalid bool     `json:"skipInvalid,omitempty"`
	Result      Result   `json:"result,omitempty"`
}

// DeleteOpList is a list of that kind.
// +kubebuilder:object:root=true
type DeleteOpList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DeleteOp `json:"items"`
}
