// Package gce is a model of an incident in the cluster autoscaler on GCE, not its code: a
// batch delete that is refused whole.
//
// The autoscaler asked GCE to delete instances of which one was being deleted already. GCE
// refused the whole batch, and the autoscaler looped. One proposal was to ignore that error
// (autoscaler PR 5192), which leaks the other instances. The fix has GCE skip such instances
// (PR 5213).
//
// +groupName=gce.unflake.test
// +versionName=v1
// +kubebuilder:validation:Optional
package gce
