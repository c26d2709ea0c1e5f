package metal3

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "metal3.unflake.test", Version: "v1"}
	s.AddKnownTypes(version, &Host{}, &HostList{}, &Node{}, &NodeList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Host is a physical machine.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Host struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Unhealthy    bool `json:"unhealthy,omitempty"`
	OffRequested bool `json:"offRequested,omitempty"`
	// Fenced says that this remediation has had the host off and its Node gone.
	Fenced    bool `json:"fenced,omitempty"`
	PoweredOn bool `json:"poweredOn,omitempty"`
}

// HostList is a list of that kind.
// +kubebuilder:object:root=true
type HostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Host `json:"items"`
}

// Node is what runs on the Host of the same name.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Node struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Ready bool `json:"ready,omitempty"`
}

// NodeList is a list of that kind.
// +kubebuilder:object:root=true
type NodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Node `json:"items"`
}
