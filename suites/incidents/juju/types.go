package juju

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "juju.unflake.test", Version: "v1"}
	s.AddKnownTypes(version, &Bundle{}, &BundleList{}, &Machine{}, &MachineList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Bundle declares machines, and the applications to put on them.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Machines     []string      `json:"machines"`
	Applications []Application `json:"applications"`
	Deployed     bool          `json:"deployed,omitempty"`
}

// BundleList is a list of that kind.
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Bundle `json:"items"`
}

// Application is some units, of which the first are placed on the machines in To.
// +kubebuilder:object:generate=true
type Application struct {
	Name  string   `json:"name"`
	Units int      `json:"units"`
	To    []string `json:"to,omitempty"`
}

// Machine holds units, named as application/number.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Units []string `json:"units,omitempty"`
}

// MachineList is a list of that kind.
// +kubebuilder:object:root=true
type MachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Machine `json:"items"`
}
