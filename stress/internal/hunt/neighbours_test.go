package hunt

import (
	"slices"
	"testing"
)

func TestTheNearestSpecsAreProbedFirst(t *testing.T) {
	h := &hunt{}
	for place := range probeRange + 4 {
		h.listed = append(h.listed, &target{place: place})
	}
	var places []int
	for _, probe := range h.probesFor(h.listed[2:3]) {
		places = append(places, probe.place)
	}
	if !slices.Equal(places[:5], []int{1, 3, 0, 4, 5}) || places[len(places)-1] != 2+probeRange {
		t.Errorf("got %v", places)
	}
}
