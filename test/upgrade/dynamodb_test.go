package upgrade

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// item has attributes of any type, as DynamoDB's do.
type item = map[string]any

// useDynamoDB gives the project an empty table in moto.
func useDynamoDB(p project) (drive.Ledger, *dynamodb.Client) {
	aws := rig.StartAWS(p.t)
	ledger := drive.NewLedger(p.t, aws)
	p.Env = append(p.Env, aws.Env()...)
	p.Write("freshet.yaml", p.Read("freshet.yaml")+ledger.Config())
	return ledger, dynamodb.NewFromConfig(aws.Config())
}

// writeDynamoDB keeps the items of a run on a copy of the lake. The sample's own offset file must name no table, or status would look for it on AWS.
func writeDynamoDB(p project, change func()) {
	copied := open(p.t, p.Dir, p.source, "")
	copied.Env = p.Env
	ledger, client := useDynamoDB(copied)
	change()
	copied.do(0, "capture")
	page, err := client.Scan(p.t.Context(), &dynamodb.ScanInput{TableName: &ledger.Name})
	drive.Must(p.t, err)
	var items []item
	drive.Must(p.t, attributevalue.UnmarshalListOfMaps(page.Items, &items))
	var encoded []string
	for _, item := range items {
		line, err := json.Marshal(item)
		drive.Must(p.t, err)
		encoded = append(encoded, string(line))
	}
	p.writeLines("dynamodb.ndjson", encoded)
}

// resumeDynamoDB reads the stored items, and writes over them.
func resumeDynamoDB(p project) {
	ledger, client := useDynamoDB(p)
	for _, line := range lines(p.t, p.Dir, "dynamodb.ndjson") {
		stored, err := attributevalue.MarshalMap(drive.Decode[item](p.t, line))
		drive.Must(p.t, err)
		_, err = client.PutItem(p.t.Context(), &dynamodb.PutItemInput{TableName: &ledger.Name, Item: stored})
		drive.Must(p.t, err)
	}
	drive.Equal(p.t, "the jobs in the history", p.jobs(), "capture maintain")
	drive.Equal(p.t, "the stored inserts", ledger.Items("table#shop#orders")[0].Inserts, 1)
	position := p.do(3, "capture", "--json").Report().Position
	drive.Equal(p.t, "the position", ledger.Items("offset")[0].Position, position)
	drive.Equal(p.t, "the inserts", ledger.Items("table#shop#orders")[0].Inserts, 3)
}
