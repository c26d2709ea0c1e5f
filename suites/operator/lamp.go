// Package operator is a small operator that has nothing to do with Kueue. Its specs are the worked
// example of the fixtures for any kind, and each has a naive twin behind the build tag defects.
//
// +kubebuilder:object:generate=true
// +groupName=operator.unflake.test
// +versionName=v1
package operator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Lamp shines in a colour, which its controller writes into a ConfigMap of the same name.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Lamp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              LampSpec   `json:"spec,omitempty"`
	Status            LampStatus `json:"status,omitempty"`
}

// LampSpec is what is asked of a Lamp.
type LampSpec struct {
	Colour string `json:"colour,omitempty"`
	// Licence names a Secret that must be there when the Lamp is first seen. Else it is refused for good.
	Licence string `json:"licence,omitempty"`
}

// LampStatus has the condition Ready.
type LampStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LampList is a list of Lamps.
// +kubebuilder:object:root=true
type LampList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Lamp `json:"items"`
}

// AddToScheme adds the Lamp.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "operator.unflake.test", Version: "v1"}
	scheme.AddKnownTypes(version, &Lamp{}, &LampList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
