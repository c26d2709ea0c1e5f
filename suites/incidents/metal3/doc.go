// Package metal3 is a model of an incident in Metal3, not its code: a remediation that
// reboots for ever.
//
// To mend an unhealthy host, remediation powers it off, deletes its Node and powers it on. A
// draft could not tell a host that needs this from one that has just had it. If the Node
// was slow to return, the host was flagged and rebooted again.
//
// +groupName=metal3.unflake.test
// +versionName=v1
// +kubebuilder:validation:Optional
package metal3
