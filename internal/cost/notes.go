package cost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
)

// addNotes says where the estimate is for something other than what the config says, or leaves something out.
func (b *bill) addNotes() {
	b.Notes = []string{}
	note := func(applies bool, text string) {
		if applies {
			b.Notes = append(b.Notes, text)
		}
	}
	note(!strings.HasPrefix(b.cfg.Lake, "s3://"), "the lake is not on S3, so it costs nothing on AWS now; this is for a deployment with the lake there")
	note(b.cfg.AWS.Paused, "the deployment is paused; this is for one that runs")
	note(slices.ContainsFunc(b.secrets(), func(s config.Secret) bool { return s.Reveal() != "" }),
		"a secret that is in the config or a variable is counted as one in Secrets Manager, since a deployment needs a reference")
	zone := b.prices.items["endpoint_zone_hours"]
	note(slices.ContainsFunc(b.cfg.Sources, func(s *config.Source) bool {
		return s.AWS.VPC == nil && s.URL.Scheme != config.Snowplow && vaultOf(s.URL.Password) != config.IAM
	}), fmt.Sprintf("a source is in no VPC; in one, reading its password takes an endpoint, at $%.2f for each zone", zone.Dollars/zone.Per*monthSeconds/3600))
	for _, source := range b.cfg.Sources {
		note(source.URL.Scheme == config.Snowplow, "source "+source.ID+" is counted as a database; its archive's storage and requests are left out")
	}
	for _, t := range b.cfg.Targets {
		note(measuredAs(t) != t.Type, "target "+t.ID+" is counted as an envelope export, since a "+string(t.Type)+" target's requests are not measured")
		note(isWarehouse(t) || t.Export != nil && strings.HasPrefix(t.Export.Path, "gs://"), "target "+t.ID+" has a bill of its own, which is left out, as is the data transfer to it")
		note(len(t.Tables)+len(t.Exclude) > 0, "target "+t.ID+" is counted as if it took every table")
	}
	for _, j := range b.jobs {
		note(j.ticks > 0 && j.seconds() > monthSeconds, j.name+" would need more than all of the month, and so fall behind; give it more memory_mb, or less to do")
	}
	note(b.prices.kept > 0, fmt.Sprintf("%d prices are not in the file, and are the built-in ones", b.prices.kept))
}
