package deploy

import (
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/access"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func (p *pipeline) download() audit.Lake {
	return audit.Lake{Dir: p.aws.Download(p.t, bucket, "ods"), Source: "erp"}
}

func (p *pipeline) wantEqual(lake audit.Lake) {
	lake.Sound(p.t)
	lake.Equal(p.t, p.server, "shop.accounts", "shop.orders", "shop.images", "shop.refunds")
	customers := lake.Table(p.t, "shop.customers")
	drive.Contains(p.t, customers.Directory, "erp_shop__customers_v")
	masked := audit.Expect{Masks: map[string]string{"email": "hash"}, HashKey: hashKey}
	drive.Equal(p.t, "how customers differs", lake.Difference(p.t, p.server, customers, masked), "")
}

// wantEachOnce compares the log with the writer's list, and finds no row that was read twice without being asked for.
func (p *pipeline) wantEachOnce(lake audit.Lake, changes []string) {
	log := lake.Log("erp_shop__accounts")
	got := rig.DuckDB(p.t, "SELECT _op, id, mark FROM "+log+" WHERE _op <> 'r' ORDER BY _seq").Lines()
	if !slices.Equal(got, changes) {
		p.t.Errorf("the lake has %d changes, which are not the %d that were made, in order", len(got), len(changes))
	}
	twice := rig.DuckDB(p.t, "SELECT id FROM "+log+" WHERE _op = 'r' GROUP BY id HAVING count(*) > 1")
	drive.Equal(p.t, "keys that the snapshot has twice", len(twice), 0)
	chunks := rig.DuckDB(p.t, "SELECT DISTINCT filename FROM "+log+" WHERE _op = 'r'")
	drive.Equal(p.t, fmt.Sprint(len(chunks), " chunks are several for each lane"), len(chunks) > 4*parallel, true)

	// Two snapshots of 1,200 rows, a refill of 100, and the updates that were held.
	drive.Equal(p.t, "the rows of orders", lake.Ops(p.t, "erp_shop__orders"), "r=2500 t=1 u=171")
	drive.Equal(p.t, "the rows of images", lake.Ops(p.t, "erp_shop__images"), "r=350")
	multipart := func(call access.Call) bool { return call.Operation == "CompleteMultipartUpload" }
	drive.Equal(p.t, "a chunk was uploaded in parts", slices.ContainsFunc(p.snapshot.recorder.Calls(), multipart), true)
	p.t.Logf("%d changes and %d chunks of accounts, in %d batches", len(changes), len(chunks), lake.Status(p.t).Batch)
}

// wantViews has Trino, in Athena's place, read each table's current state through Glue.
func (p *pipeline) wantViews(trino *rig.Trino) {
	for _, view := range []struct{ table, inMySQL, inTrino string }{
		{"accounts", "*", "id, mark"},
		{"orders", "id, total, note, CAST(placed AS DATETIME(3)), status", "id, total, note, placed, status"},
		{"customers", "id, name, tier", "id, name, tier"},
		{"refunds", "*", "id, total"},
		{"images", "id, upper(sha2(body, 256))", "id, to_hex(sha256(body))"},
	} {
		want := p.server.Query(p.t, "SELECT "+view.inMySQL+" FROM shop."+view.table+" ORDER BY id").String()
		got := trino.Query(p.t, "SELECT "+view.inTrino+" FROM ods.erp_shop__"+view.table+"_current ORDER BY id").String()
		if got != want {
			p.t.Errorf("the view of %s has\n%.500s\nand the source\n%.500s", view.table, got, want)
		}
	}
}
