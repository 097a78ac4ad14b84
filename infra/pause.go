package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/freshet-cdc/freshet/internal/config"
)

// ruleState is that of every rule, so that nothing in a paused stack starts by itself.
func (b *builder) ruleState() *string {
	if b.cfg.AWS.Paused {
		return new("DISABLED")
	}
	return new("ENABLED")
}

// missingData lets a paused stack's alarms rest. Muting their actions would not
// do: one that fired unheard would stay silent if runs failed after the pause.
func (b *builder) missingData(a alarm) *string {
	if b.cfg.AWS.Paused && a.missing == isBad {
		return new(isGood)
	}
	return &a.missing
}

// warnOfPause has each cdk command say what no alarm can while nothing runs.
func (b *builder) warnOfPause() {
	if !b.cfg.AWS.Paused {
		return
	}
	for _, source := range b.cfg.Sources {
		if source.Mode == config.ModeSnapshot || source.URL.Scheme == config.Snowplow {
			continue
		}
		risk := "if the database deletes log that is still unread, every table needs a new snapshot"
		if source.URL.Scheme == config.PostgreSQL {
			risk = "its slot keeps all WAL, which can fill the database's disk"
		}
		awscdk.Annotations_Of(b.root).AddWarningV2(new("freshet:paused"), new("aws.paused is set, and no alarm watches source "+source.ID+": "+risk), nil)
	}
}
