package gardener

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "gardener.unflake.test", Version: "v1"}
	s.AddKnownTypes(version, &Pool{}, &PoolList{}, &Machine{}, &MachineList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Pool is a number of machines.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Replicas int `json:"replicas"`
	// Removals are the machines that the scaler has asked to have removed.
	Removals []string `json:"removals,omitempty"`
	// Granted are the removals that the count has been lowered for.
	Granted []string `json:"granted,omitempty"`
}

// PoolList is a list of that kind.
// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Pool `json:"items"`
}

// Machine is one machine of the pool in its namespace.
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Serial counts the machines of the pool, from 1.
	Serial int              `json:"serial"`
	Born   metav1.MicroTime `json:"born"`
	Phase  Phase            `json:"phase,omitempty"`
	// Marked asks that this machine goes first.
	Marked bool `json:"marked,omitempty"`
}

// MachineList is a list of that kind.
// +kubebuilder:object:root=true
type MachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Machine `json:"items"`
}

// Phase is how far a machine has come. It is empty while the machine is pending.
type Phase string

// The phases that a machine ends in.
const (
	Running Phase = "Running"
	Failed  Phase = "Failed"
)
