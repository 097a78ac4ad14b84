// Package cost estimates the monthly AWS bill of a deployed config, without calling anything. docs/cost.md gives the method.
package cost

import (
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// Estimate is a month of 730 hours.
type Estimate struct {
	Prices    Origin     `json:"prices"`
	Workloads []Workload `json:"workloads"`
	Lines     []Line     `json:"lines"`
	// Dollars is at list prices. AfterFree takes off the account's monthly free allowances, as if nothing else used them.
	Dollars   float64  `json:"dollars"`
	AfterFree float64  `json:"dollars_after_free"`
	Notes     []string `json:"notes"`
}

// Line is one quantity at one price.
type Line struct {
	Service string `json:"service"`
	// Item is the price's key in the table.
	Item string `json:"item"`
	// For names a job or an endpoint, or is empty for the whole stack.
	For      string  `json:"for,omitempty"`
	Quantity float64 `json:"quantity"`
	Unit     string  `json:"unit"`
	// Price is in dollars for Per units.
	Price   float64 `json:"price"`
	Per     float64 `json:"per"`
	Dollars float64 `json:"dollars"`
}

// Monthly takes a workload for each source, in the config's order. It fills in the config's defaults.
func Monthly(cfg *config.Config, workloads []Workload, prices Prices) (Estimate, error) {
	profiles, err := Measured()
	if err != nil {
		return Estimate{}, err
	}
	deployed.FillDefaults(cfg)
	workloads = slices.Clone(workloads)
	for i, source := range cfg.Sources {
		w := &workloads[i]
		if w.Source, w.BusyTables = source.ID, min(w.BusyTables, w.Tables); source.Mode == config.ModeSnapshot {
			w.ChangesPerDay = 0
		}
	}
	b := bill{month: newMonth(cfg, profiles, workloads), prices: prices, Estimate: Estimate{Prices: prices.Origin, Workloads: workloads}}
	for _, j := range b.jobs {
		j.add(j.seconds()/renewSeconds, Usage{S3Writes: 1})
		b.total = b.total.Plus(1, j.usage)
	}
	b.addFunctions()
	b.addStorage()
	b.addMonitoring()
	b.addSecurity()
	b.addCatalog()
	b.sum()
	b.addNotes()
	return b.Estimate, nil
}

type bill struct {
	Estimate
	*month
	prices Prices
	// total is the usage of all jobs.
	total Usage
}

func (b *bill) add(service, item, about string, quantity float64, unit string) {
	if price := b.prices.items[item]; quantity > 0 {
		b.Lines = append(b.Lines, Line{service, item, about, quantity, unit, price.Dollars, price.Per, quantity * price.Dollars / price.Per})
	}
}

func (b *bill) sum() {
	used := map[string]float64{}
	for _, line := range b.Lines {
		free := min(line.Quantity, b.prices.items[line.Item].Free-used[line.Item])
		used[line.Item] += free
		b.Dollars += line.Dollars
		b.AfterFree += (line.Quantity - free) * line.Price / line.Per
	}
}

func (b *bill) addFunctions() {
	ticks, snapshots := 0.0, 0.0
	for _, j := range b.jobs {
		ticks += j.ticks
		b.add("Lambda", "lambda_requests", j.name, j.usage[Invocations], "invocations")
		b.add("Lambda", "lambda_gb_seconds_"+string(b.cfg.AWS.Architecture), j.name, j.seconds()*float64(j.memoryMB)/1024, "GB-seconds")
	}
	for _, w := range b.Workloads {
		snapshots += w.Snapshots
	}
	b.add("Step Functions", "step_functions_transitions", "", b.total[Transitions], "transitions")
	b.add("EventBridge", "eventbridge_scheduled_events", "", ticks, "scheduled events")
	b.add("EventBridge", "eventbridge_s3_events", "", snapshots, "events from S3")
}

func (b *bill) addStorage() {
	for _, j := range b.jobs {
		b.add("S3", "s3_writes", j.name, j.usage[S3Writes], "writes and lists")
	}
	b.add("S3", "s3_reads", "", b.total[S3Reads], "reads")
	stored := 0.0
	for _, w := range b.Workloads {
		// Over the month, half of its growth is there.
		growth := (w.changes(monthSeconds)*w.RowBytes/gigabyte + w.Snapshots*w.StoredGB/w.Tables) / 2
		stored += (w.StoredGB + growth) * b.copies(w.Source)
	}
	b.add("S3", "s3_gb_months", "", stored, "GB stored")
	b.add("DynamoDB", "dynamodb_write_units", "", b.total[DynamoDBWrites], "write units")
	b.add("DynamoDB", "dynamodb_read_units", "", b.total[DynamoDBReads], "read units")
	// The history keeps a month of runs, each under a kilobyte.
	b.add("DynamoDB", "dynamodb_gb_months", "", b.total[Invocations]*1024/gigabyte, "GB stored")
}

func (b *bill) addMonitoring() {
	b.add("CloudWatch", "cloudwatch_metrics", "", metrics(b.cfg), "custom metrics")
	b.add("CloudWatch", "cloudwatch_alarm_metrics", "", alarmMetrics(b.cfg), "metrics under alarms")
	b.add("CloudWatch", "cloudwatch_dashboards", "", 1, "dashboards")
	logs := (b.total[LogBytes] + b.total[Invocations]*platformLogBytes) / gigabyte
	b.add("CloudWatch", "logs_gb_ingested", "", logs, "GB of logs written")
	b.add("CloudWatch", "logs_gb_months", "", logs*float64(b.cfg.AWS.LogRetentionDays)*daySeconds/monthSeconds, "GB of logs kept")
}

func (b *bill) addSecurity() {
	all := endpoints(b.cfg)
	for _, e := range all {
		about := string(e.service)
		if slices.ContainsFunc(all, func(other endpoint) bool { return other.vpc != e.vpc }) {
			about += " in " + e.vpc
		}
		b.add("VPC endpoint", "endpoint_zone_hours", about, float64(e.zones)*monthSeconds/3600, "zone-hours")
	}
	var fetches, decrypts float64
	for _, j := range b.jobs {
		fetches += j.usage[SecretReads] * float64(len(inVault(config.SecretsManager, j.secrets)))
		// Parameter Store is free, but has KMS decrypt each value.
		decrypts += j.usage[SecretReads] * float64(len(inVault(config.SSM, j.secrets)))
	}
	b.add("Secrets Manager", "secrets", "", float64(len(inVault(config.SecretsManager, b.secrets()))), "secrets")
	b.add("Secrets Manager", "secret_requests", "", fetches, "reads")
	if b.cfg.AWS.KMSKey != "" {
		b.add("KMS", "kms_keys", "", 1, "keys")
		// With a bucket key a run needs a key to read, one to write and one for DynamoDB. Another's bucket may have none.
		if decrypts += 3 * b.total[Invocations]; b.cfg.AWS.ExistingBucket {
			decrypts += b.total[S3Reads] + b.total[S3Writes]
		}
	}
	b.add("KMS", "kms_requests", "", decrypts, "requests")
}

func (b *bill) secrets() (all []config.Secret) {
	for _, j := range b.jobs {
		all = append(all, j.secrets...)
	}
	return all
}

func (b *bill) addCatalog() {
	objects := 0.0
	for _, t := range b.cfg.Targets {
		for i, w := range b.Workloads {
			switch partitions := 365.0; t.Type {
			case config.Glue:
				if b.cfg.Sources[i].Partition == config.Hour {
					partitions *= 24
				}
				// A table, its view, and a year's partitions.
				objects += 2*w.Tables + w.BusyTables*partitions
			case config.Iceberg:
				objects += w.Tables
			}
		}
	}
	b.add("Glue", "glue_requests", "", b.total[GlueRequests], "requests")
	b.add("Glue", "glue_objects", "", objects, "tables and partitions")
}
