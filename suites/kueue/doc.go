// Package kueue is the worked example: specs on real Kueue, written with the fixtures.
//
// Behind the build tag defects are naive twins of some of them. Each passes undisturbed,
// and has a race that a hunt finds.
package kueue
