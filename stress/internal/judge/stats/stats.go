// Package stats turns counts of failures into statements about rates.
package stats

import "math"

// Counts holds the failures and runs of a plan and of its controls.
type Counts struct {
	Failed        int `json:"failed"`
	Runs          int `json:"runs"`
	ControlFailed int `json:"controlFailed"`
	ControlRuns   int `json:"controlRuns"`
}

// Fisher returns the p-value of the one-sided Fisher's exact test: the probability that at least this
// many of the failures would occur under the plan if it made no difference.
func (c Counts) Fisher() float64 {
	failures, p := c.Failed+c.ControlFailed, 0.0
	for k := c.Failed; k <= min(c.Runs, failures); k++ {
		p += math.Exp(logChoose(c.Runs, k) + logChoose(c.ControlRuns, failures-k) - logChoose(c.Runs+c.ControlRuns, failures))
	}
	return min(p, 1)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// Wilson returns the 95% Wilson score interval for the failure rate.
func Wilson(failed, runs int) (low, high float64) {
	if runs == 0 {
		return 0, 1
	}
	const z = 1.959964
	n, p := float64(runs), float64(failed)/float64(runs)
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return max(0, (centre-spread)/(1+z*z/n)), min(1, (centre+spread)/(1+z*z/n))
}

// Bound returns the 95% upper confidence bound on the failure rate after the given number of runs without a failure.
func Bound(runs int) float64 { return 1 - math.Pow(0.05, 1/float64(runs)) }
