package cost

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// A test in infra holds these counts to the template.

// metrics counts each by the share of hours in which it is sent, as CloudWatch bills it.
func metrics(cfg *config.Config) (n float64) {
	add := func(count float64, every time.Duration) { n += count * min(1, time.Hour.Seconds()/every.Seconds()) }
	for _, source := range cfg.Sources {
		add(6, cfg.AWS.Schedule)
		// A database's log has one more: its time left, or the WAL that is retained.
		if source.Mode != config.ModeSnapshot && source.URL.Scheme != config.Snowplow {
			add(1, cfg.AWS.Schedule)
		}
		add(2, cfg.AWS.Maintain.Schedule)
		if deployed.HasChecks(source) {
			add(1, cfg.AWS.Maintain.Schedule)
		}
		if every := deployed.VerifySchedule(source); every > 0 {
			add(2, every)
		}
	}
	for _, target := range cfg.Targets {
		add(2, target.Schedule)
	}
	return n
}

// alarmMetrics counts the state machine's alarm twice, since it watches two metrics.
func alarmMetrics(cfg *config.Config) float64 {
	n := 2 + 7*len(cfg.Sources) + 2*len(cfg.Targets)
	for _, source := range cfg.Sources {
		if deployed.HasChecks(source) {
			n++
		}
		if deployed.VerifySchedule(source) > 0 {
			n += 2
		}
	}
	return float64(n)
}

// vaultOf takes a literal secret for one in Secrets Manager, where a deployment would need it.
func vaultOf(secret config.Secret) config.Vault {
	if secret.Reveal() != "" {
		return config.SecretsManager
	}
	vault, _ := secret.Reference()
	return vault
}

func inVault(vault config.Vault, secrets []config.Secret) (found []config.Secret) {
	for _, secret := range secrets {
		if vaultOf(secret) == vault && !slices.Contains(found, secret) {
			found = append(found, secret)
		}
	}
	return found
}

// endpoint is an interface endpoint that the stack adds.
type endpoint struct {
	vpc     string
	service config.Endpoint
	zones   int
}

func endpoints(cfg *config.Config) (all []endpoint) {
	need := func(vpc *config.VPC, service config.Endpoint) {
		if slices.Contains(vpc.ExistingEndpoints, service) || slices.Contains(vpc.ExistingEndpoints, config.AllEndpoints) {
			return
		}
		i := slices.IndexFunc(all, func(e endpoint) bool { return e.vpc == vpc.ID && e.service == service })
		if i < 0 {
			all = append(all, endpoint{vpc.ID, service, len(vpc.Subnets)})
		} else if vpc == cfg.AWS.Defaults.VPC {
			all[i].zones = len(vpc.Subnets)
		}
	}
	place := func(vpc *config.VPC, inGlue bool, secrets ...config.Secret) {
		if vpc == nil {
			return
		}
		if inVault(config.SecretsManager, secrets) != nil {
			need(vpc, config.SecretsManagerEndpoint)
		}
		if inVault(config.SSM, secrets) != nil {
			need(vpc, config.SSMEndpoint)
		}
		if inGlue {
			need(vpc, config.GlueEndpoint)
		}
	}
	// An endpoint is in the subnets of the stack's own VPC, or else of its first user by name.
	for _, source := range byLabel(cfg.Sources, func(s *config.Source) string { return s.ID }) {
		place(source.AWS.VPC, false, deployed.Secrets(source)...)
	}
	for _, target := range byLabel(cfg.Targets, func(t *config.Target) string { return t.ID }) {
		place(target.AWS.VPC, target.InGlue(), target.Secret())
	}
	return all
}

func byLabel[T any](parts []T, id func(T) string) []T {
	return slices.SortedFunc(slices.Values(parts), func(a, b T) int { return strings.Compare(deployed.Label(id(a)), deployed.Label(id(b))) })
}
