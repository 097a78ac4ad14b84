package deployed

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

// DefaultSchedule is aws.schedule for a config that has none.
const DefaultSchedule = 5 * time.Minute

// FillDefaults leaves no setting to inherit. A function outside any VPC has a nil one.
func FillDefaults(cfg *config.Config) {
	const memoryMB, leastSortingMB, timeout = 1024, 512, 15 * time.Minute
	aws := &cfg.AWS
	aws.Schedule = cmp.Or(aws.Schedule, DefaultSchedule)
	aws.LogRetentionDays = cmp.Or(aws.LogRetentionDays, 30)
	aws.Architecture = cmp.Or(aws.Architecture, config.ARM64)
	aws.Maintain.Schedule = cmp.Or(aws.Maintain.Schedule, time.Hour)
	sortingMB := max(cmp.Or(aws.Defaults.MemoryMB, memoryMB), leastSortingMB)
	aws.Maintain.MemoryMB = cmp.Or(aws.Maintain.MemoryMB, sortingMB)
	aws.Maintain.Timeout = cmp.Or(aws.Maintain.Timeout, aws.Defaults.Timeout, timeout)
	fill := func(f *config.Function) {
		f.MemoryMB = cmp.Or(f.MemoryMB, aws.Defaults.MemoryMB, memoryMB)
		f.Timeout = cmp.Or(f.Timeout, aws.Defaults.Timeout, timeout)
		f.MaxLag = cmp.Or(f.MaxLag, aws.Defaults.MaxLag, 30*time.Minute)
		f.MaxRetainedGB = cmp.Or(f.MaxRetainedGB, aws.Defaults.MaxRetainedGB, 5)
		if f.VPC != nil && f.VPC.ID == "" {
			f.VPC = nil
		}
	}
	for _, source := range cfg.Sources {
		if source.URL.Scheme != config.Snowplow {
			source.AWS.VPC = cmp.Or(source.AWS.VPC, aws.Defaults.VPC)
		}
		fill(&source.AWS)
	}
	// Most targets are reached from outside for nothing, and from a VPC only through a paid endpoint or a NAT gateway.
	for _, target := range cfg.Targets {
		target.Schedule = cmp.Or(target.Schedule, aws.Schedule)
		if target.Type != config.Glue {
			target.AWS.MemoryMB = cmp.Or(target.AWS.MemoryMB, sortingMB)
		}
		fill(&target.AWS)
	}
}

// VerifySchedule is the time between two ticks of verify. It is zero for none, as in snapshot mode,
// where every write since the snapshot would be a difference.
func VerifySchedule(source *config.Source) time.Duration {
	if source.Verify.Every <= 0 || source.Mode == config.ModeSnapshot {
		return 0
	}
	// A run with nothing due is nearly free, and a table that takes many runs needs them often.
	return max(min(source.Verify.Every, time.Hour).Truncate(time.Minute), time.Minute)
}

// Secrets returns those of a source, each once. Some may be empty.
func Secrets(source *config.Source) []config.Secret {
	all := []config.Secret{source.HashKey}
	for _, url := range []*config.URL{&source.URL, source.Snapshot.URL} {
		if url != nil && !slices.Contains(all, url.Password) {
			all = append(all, url.Password)
		}
	}
	return all
}
