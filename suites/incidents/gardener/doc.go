// Package gardener is a model of an incident in Gardener, not its code: two controllers
// remove one machine.
//
// The autoscaler and the machine controller both gave up on a node after 20 minutes. The
// machine controller replaced the Failed machine. The autoscaler, which meant to remove that
// same machine, lowered the replica count, and so removed the healthy replacement. The first
// fix made it skip Failed machines too. That left other orders open; what closes them is a
// single writer of the count.
//
// +groupName=gardener.unflake.test
// +versionName=v1
// +kubebuilder:validation:Optional
package gardener
