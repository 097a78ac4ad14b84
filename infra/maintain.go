package infra

import (
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// addMaintain adds the one function that serves every source. It reaches no database, and so is in no VPC.
func (b *builder) addMaintain() function {
	settings := b.cfg.AWS.Maintain
	spec := functionSpec{
		program: maintain, settings: config.Function{MemoryMB: settings.MemoryMB, Timeout: settings.Timeout},
		grants: b.maintainGrants(), environment: map[string]*string{},
	}
	if b.cfg.AWS.DynamoDBTable == "" {
		spec.environment[deployed.EnvTable] = &b.storage.table
	}
	f := b.addFunction(constructs.NewConstruct(b.root, new("Upkeep")), spec)
	b.schedule(f, settings.Schedule, tick{})
	return f
}
