package iceberg_test

import (
	"bytes"
	"os"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

func TestAStateOfANewerFormatIsRefused(t *testing.T) {
	w := loaded(t)
	location := w.table().MetadataLocation()
	metadata, err := os.ReadFile(location)
	must(t, err)
	must(t, os.WriteFile(location, bytes.Replace(metadata, []byte(`\"format\":1`), []byte(`\"format\":2`), 1), 0o600))
	changes(w)
	w.fails("is in format 2")
	if now := w.table().MetadataLocation(); now != location {
		t.Errorf("the table has moved on to %s", now)
	}
}

// The glue target reads and writes its tables through the same code.
func TestAGlueTableOfANewerFormatIsRefusedAndSpared(t *testing.T) {
	w := loaded(t)
	found, err := w.database().Find(t.Context(), name)
	if must(t, err); found.Parameters["freshet.format"] != "1" {
		t.Fatalf("the parameters have no format: %v", found.Parameters)
	}
	found.Parameters["freshet.format"] = "2"
	_, err = sdk.NewFromConfig(moto.Get(t).Config()).UpdateTable(t.Context(), &sdk.UpdateTableInput{
		DatabaseName: &w.config.Database, TableInput: &types.TableInput{Name: new(name), Parameters: found.Parameters},
	})
	must(t, err)
	changes(w)
	w.fails("upgrade Freshet")
	files := w.count(folder, "")
	w.config.Exclude = []string{"shop.*"}
	w.fails("upgrade Freshet")
	if now := w.count(folder, ""); now != files {
		t.Errorf("leaving took its files from %d to %d", files, now)
	}
}
