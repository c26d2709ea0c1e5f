// Package juju is a model of an incident in Juju, not its code: a unit on somebody else's
// machine.
//
// A bundle asked for more units than it gave placements. The extra unit went to a machine
// that was declared for another application and still empty. The report first blamed a
// conflict from the machine provider, but there is no race in it. That makes it the control:
// a hunt must call it broken, and blame no hold.
//
// +groupName=juju.unflake.test
// +versionName=v1
// +kubebuilder:validation:Optional
package juju
