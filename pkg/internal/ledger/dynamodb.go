package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

const (
	maxTransactionItems = 100
	maxPageItems        = 1000
)

// dynamo keeps a ledger in one DynamoDB table, with an item for each offset,
// table and run. Conditions do the comparing, so a write needs no read.
type dynamo struct {
	client *dynamodb.Client
	table  string
}

// OpenDynamoDB returns the ledger in a table whose keys are the strings pk and
// sk. It sends no request, so a missing table shows at the first use.
func OpenDynamoDB(ctx context.Context, table string) (Ledger, error) {
	if table == "" {
		return nil, errors.New("the DynamoDB table has no name")
	}
	cfg, err := awsconf.Load(ctx)
	if err != nil {
		return nil, err
	}
	return &dynamo{client: dynamodb.NewFromConfig(cfg), table: table}, nil
}

func encodeOffset(offset Offset) (item, error) {
	if err := checkSource(offset.Source); err != nil {
		return nil, err
	}
	return encodeItem(header{Source: offset.Source, SortKey: offsetSortKey}, offset)
}

func (d *dynamo) PutOffset(ctx context.Context, offset Offset) error {
	encoded, err := encodeOffset(offset)
	if err != nil {
		return err
	}
	return d.write(ctx, []item{encoded})
}

func (d *dynamo) MoveOffset(ctx context.Context, from int64, offset Offset) (bool, error) {
	encoded, err := encodeOffset(offset)
	if err != nil {
		return false, err
	}
	put := d.conditionalPut(encoded)
	put.ConditionExpression = aws.String("#format <= :format AND #batch = :batch")
	put.ExpressionAttributeValues[":batch"] = &types.AttributeValueMemberN{Value: strconv.FormatInt(from, 10)}
	written, err := d.put(ctx, put)
	return written, d.explain("write to", err)
}

func (d *dynamo) PutTables(ctx context.Context, source string, tables []Table) error {
	if err := checkSource(source); err != nil {
		return err
	}
	for group := range slices.Chunk(latest(tables), maxTransactionItems) {
		items := make([]item, len(group))
		for i, table := range group {
			var err error
			if items[i], err = encodeItem(header{Source: source, SortKey: tableSortKey(table)}, table); err != nil {
				return err
			}
		}
		if err := d.write(ctx, items); err != nil {
			return err
		}
	}
	return nil
}

func (d *dynamo) PutRun(ctx context.Context, run Run) error {
	if err := checkSource(run.Source); err != nil {
		return err
	}
	run.Error = shorten(run.Error)
	encoded, err := encodeItem(header{
		Source:  run.Source,
		SortKey: runSortKeys + runName(run.Ended, run.ID),
		Expires: run.Started.Add(retention).Unix(),
	}, run)
	if err != nil {
		return err
	}
	return d.write(ctx, []item{encoded})
}

func (d *dynamo) Offset(ctx context.Context, source string) (Offset, error) {
	offsets, err := query[Offset](ctx, d, source, offsetSortKey, "", 1)
	if len(offsets) == 0 {
		return Offset{}, err
	}
	return offsets[0], nil
}

func (d *dynamo) Tables(ctx context.Context, source string) ([]Table, error) {
	tables, err := query[Table](ctx, d, source, tableSortKeys, "", 0)
	return latest(tables), err
}

func (d *dynamo) Runs(ctx context.Context, source string, limit int) ([]Run, error) {
	return query[Run](ctx, d, source, runSortKeys, "", limit)
}

func (d *dynamo) RunsAfter(ctx context.Context, source string, after time.Time) ([]Run, error) {
	return query[Run](ctx, d, source, runSortKeys, runName(after, ""), 0)
}

// write stores items, except those that a later batch has overtaken.
func (d *dynamo) write(ctx context.Context, items []item) error {
	for attempt := 1; ; attempt++ {
		var err error
		if len(items) == 1 {
			items, err = d.writeOne(ctx, items[0])
		} else {
			items, err = d.writeMany(ctx, items)
		}
		if len(items) == 0 || attempt == raceAttempts {
			return d.explain("write to", err)
		}
		if err := pause(ctx, attempt); err != nil {
			return d.explain("write to", err)
		}
	}
}

// writeOne returns the item, with the reason, if it is worth another try.
func (d *dynamo) writeOne(ctx context.Context, encoded item) ([]item, error) {
	_, err := d.put(ctx, d.conditionalPut(encoded))
	if awsconf.Code(err) == "TransactionConflictException" {
		return []item{encoded}, err
	}
	return nil, err
}

// put reports whether the condition held.
func (d *dynamo) put(ctx context.Context, put *types.Put) (bool, error) {
	_, err := d.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:                           put.TableName,
		Item:                                put.Item,
		ConditionExpression:                 put.ConditionExpression,
		ExpressionAttributeNames:            put.ExpressionAttributeNames,
		ExpressionAttributeValues:           put.ExpressionAttributeValues,
		ReturnValuesOnConditionCheckFailure: put.ReturnValuesOnConditionCheckFailure,
	})
	if refused, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		if len(refused.Item) == 0 {
			return false, nil
		}
		return false, checkItemFormat(refused.Item)
	}
	return err == nil, err
}

// writeMany returns the items that are worth another try, with the reason. It
// uses a transaction because a batch write takes no conditions.
func (d *dynamo) writeMany(ctx context.Context, items []item) ([]item, error) {
	writes := make([]types.TransactWriteItem, len(items))
	for i, encoded := range items {
		writes[i].Put = d.conditionalPut(encoded)
	}
	_, err := d.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
	var cancelled *types.TransactionCanceledException
	if !errors.As(err, &cancelled) || len(cancelled.CancellationReasons) != len(items) {
		return nil, err
	}
	var again []item
	for i, reason := range cancelled.CancellationReasons {
		switch aws.ToString(reason.Code) {
		case "ConditionalCheckFailed":
			if err := checkItemFormat(reason.Item); err != nil {
				return nil, err
			}
		case "ValidationError":
			return nil, err
		default:
			again = append(again, items[i])
		}
	}
	if len(again) == 0 {
		return nil, nil
	}
	return again, err
}

// conditionalPut spares an item of a newer format or a later batch. A refusal
// brings back the item in the way, which tells the two apart.
func (d *dynamo) conditionalPut(encoded item) *types.Put {
	condition := "#format <= :format"
	names := map[string]string{"#format": "format"}
	values := item{":format": &types.AttributeValueMemberN{Value: strconv.Itoa(format)}}
	if batch, ok := encoded["batch"]; ok {
		condition += " AND #batch <= :batch"
		names["#batch"], values[":batch"] = "batch", batch
	}
	return &types.Put{
		TableName:                           &d.table,
		Item:                                encoded,
		ConditionExpression:                 aws.String("attribute_not_exists(pk) OR " + condition),
		ExpressionAttributeNames:            names,
		ExpressionAttributeValues:           values,
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	}
}

// query returns a source's records whose sort keys start with prefix: up to
// prefix + last unless that is empty, and no more than limit unless that is zero.
func query[R record](ctx context.Context, d *dynamo, source, prefix, last string, limit int) ([]R, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	in := &dynamodb.QueryInput{
		TableName:              &d.table,
		ConsistentRead:         aws.Bool(true),
		KeyConditionExpression: aws.String("pk = :source AND begins_with(sk, :prefix)"),
		ExpressionAttributeValues: item{
			":source": &types.AttributeValueMemberS{Value: source},
			":prefix": &types.AttributeValueMemberS{Value: prefix},
		},
	}
	if last != "" {
		in.KeyConditionExpression = aws.String("pk = :source AND sk BETWEEN :prefix AND :last")
		in.ExpressionAttributeValues[":last"] = &types.AttributeValueMemberS{Value: prefix + last}
	}
	if limit > 0 && limit < maxPageItems {
		in.Limit = aws.Int32(int32(limit))
	}
	var records []R
	for pages := dynamodb.NewQueryPaginator(d.client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, d.explain("read", err)
		}
		for _, stored := range page.Items {
			content, err := decodeItem[R](stored)
			if err != nil {
				return nil, d.explain("read", err)
			}
			if records = append(records, content); len(records) == limit {
				return records, nil
			}
		}
	}
	return records, nil
}

// explain names the table in err, if there is an error, and adds the remedy.
func (d *dynamo) explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	var remedy string
	switch awsconf.Code(err) {
	case "ResourceNotFoundException":
		remedy = fmt.Sprintf("check its name and AWS_REGION, or create it with `aws dynamodb create-table %[1]s "+
			"--attribute-definitions AttributeName=pk,AttributeType=S AttributeName=sk,AttributeType=S "+
			"--key-schema AttributeName=pk,KeyType=HASH AttributeName=sk,KeyType=RANGE --billing-mode PAY_PER_REQUEST`, "+
			"and let old runs expire with `aws dynamodb update-time-to-live %[1]s "+
			"--time-to-live-specification Enabled=true,AttributeName=ttl`",
			"--table-name "+d.table+" --region "+d.client.Options().Region)
	case "AccessDeniedException":
		remedy = "allow dynamodb:PutItem and dynamodb:Query on the table"
	case "ValidationException":
		remedy = "check that the table's partition key is the string pk and its sort key the string sk"
	}
	return fmt.Errorf("%s the DynamoDB table %s: %w", verb, d.table, awsconf.Explain(err, remedy))
}
