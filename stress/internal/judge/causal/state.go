package causal

import "slices"

// Change is what a write did to its object, as far as a trace shows it.
type Change int

// The changes. Other is one to fields that traces do not keep.
const (
	Other Change = iota
	Created
	Gone
	Condition
	Finalizer
)

// State is what the test can see of a write.
type State struct {
	Change Change
	// Condition is the type of the one that became true.
	Condition string
}

// State says what the awaited write did.
func (d Diagnosis) State() State {
	write := d.Awaited
	// The answer to the update that removes the last finalizer may still list it.
	if write.Finalizers == 0 && (write.Verb == "delete" || write.Deleting) || write.Deleting && write.Resource == write.BaseResource() && d.Had.Finalizers == 1 {
		return State{Change: Gone}
	}
	if write.Verb == "create" {
		return State{Change: Created}
	}
	for _, condition := range write.Conditions {
		if !slices.Contains(d.Had.Conditions, condition) {
			return State{Condition, condition}
		}
	}
	if write.Finalizers > d.Had.Finalizers {
		return State{Change: Finalizer}
	}
	return State{}
}
