package quality

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

// judge turns the finished counts into metrics and a verdict.
func (s *subject) judge(p *progress) Result {
	result := Result{Table: s.name, Began: p.Began, Metrics: []Metric{datasetMetric("Size", float64(p.Size))}}
	var failures []string
	for i, r := range s.rules {
		metrics, failure := r.judge(p, &p.Tallies[i])
		if result.Metrics = append(result.Metrics, metrics...); failure != "" {
			failures = append(failures, r.title()+": "+failure)
		}
	}
	result.Valid, result.Message = len(failures) == 0, strings.Join(failures, "\n")
	return result
}

func datasetMetric(name string, value float64) Metric {
	return Metric{Entity: "Dataset", Instance: "*", Name: name, Value: value}
}

func (r *rule) metric(name string, value float64) Metric {
	if len(r.Columns) == 0 {
		return datasetMetric(name, value)
	}
	return Metric{Entity: "Column", Instance: strings.Join(r.Columns, ","), Name: name, Value: value}
}

func (r *rule) title() string {
	if len(r.Columns) == 0 {
		return string(r.Kind)
	}
	return string(r.Kind) + " of " + strings.Join(r.Columns, ", ")
}

// bounds completes "the value is".
func (r *rule) bounds() string {
	switch {
	case r.Max.Value == nil:
		return "at least " + r.Min.Text
	case r.Min.Value == nil:
		return "at most " + r.Max.Text
	}
	return "between " + r.Min.Text + " and " + r.Max.Text
}

// judge returns an empty failure for a check that holds.
func (r *rule) judge(p *progress, t *tally) (_ []Metric, failure string) {
	if r.misfit != nil {
		return nil, r.misfit.Error()
	}
	switch r.Kind {
	case config.CheckSize:
		if size := big.NewRat(p.Size, 1); r.Min.Value != nil && size.Cmp(r.Min.Value) < 0 || r.Max.Value != nil && size.Cmp(r.Max.Value) > 0 {
			failure = fmt.Sprintf("the number of rows is %d, and should be %s", p.Size, r.bounds())
		}
		return nil, failure
	case config.CheckFreshness:
		return r.judgeAge(p, t)
	case config.CheckCompleteness:
		return r.judgeShare(t, "Completeness", "", "null")
	case config.CheckUniqueness:
		return r.judgeShare(t, "Uniqueness", "", "not unique")
	case config.CheckAllowed:
		return r.judgeShare(t, "Compliance", " contained in "+strings.Join(r.Values, ","), "not allowed")
	case config.CheckPattern:
		return r.judgeShare(t, "Compliance", " matches "+r.Pattern, "no match")
	}
	metrics, failure := r.judgeShare(t, "Compliance", " "+r.bounds(), "not "+r.bounds())
	if t.Numbers.Count > 0 && !r.typ.Temporal() {
		least, most, mean := t.Numbers.summary(r.typ)
		metrics = append(metrics, r.metric("Minimum", least), r.metric("Maximum", most), r.metric("Mean", mean))
	}
	return metrics, failure
}

// judgeShare has no metric for a share of no rows, none of which fails.
func (r *rule) judgeShare(t *tally, name, condition, fault string) (_ []Metric, failure string) {
	if t.Judged == 0 {
		return nil, ""
	}
	share := big.NewRat(t.Passed, t.Judged)
	if share.Cmp(r.AtLeast) < 0 {
		failure = fmt.Sprintf("%s in %d of %d rows", fault, t.Judged-t.Passed, t.Judged)
		if !r.AtLeast.IsInt() {
			percent := new(big.Rat).Mul(r.AtLeast, big.NewRat(100, 1))
			digits, _ := percent.FloatPrec()
			failure += ", and " + percent.FloatString(digits) + "% must pass"
		}
	}
	value, _ := share.Float64()
	metric := r.metric(name, value)
	metric.Instance += condition
	return []Metric{metric}, failure
}

func (r *rule) judgeAge(p *progress, t *tally) (_ []Metric, failure string) {
	var newest time.Time
	switch {
	case len(r.Columns) == 0 && p.Changed != nil:
		newest = time.UnixMicro(*p.Changed)
	case t.Numbers.Count > 0:
		newest = time.UnixMicro(t.Numbers.Max.Int64())
	default:
		return nil, "no row has a time"
	}
	// Not through a Duration, which ends at 292 years.
	seconds := float64(p.Began.Unix()-newest.Unix()) + float64(p.Began.Nanosecond()-newest.Nanosecond())/1e9
	if age := p.Began.Sub(newest); age > r.Within {
		failure = fmt.Sprintf("the newest is %s old, and the limit is %s", age.Round(time.Second), r.Within)
	}
	return []Metric{r.metric("Freshness", seconds)}, failure
}
