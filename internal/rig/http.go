package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// fetchJSON decodes the reply to a request, unless that is empty.
func fetchJSON[T any](request *http.Request) (reply T, _ error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("%s: %s", response.Status, body)
	case len(body) > 0:
		err = json.Unmarshal(body, &reply)
	}
	return reply, err
}

// jsonRows keeps what is neither a string nor null as written, so that no number passes through a float.
func jsonRows(data [][]json.RawMessage) (rows Rows) {
	for _, cells := range data {
		row := make([]*string, len(cells))
		for i, cell := range cells {
			if json.Unmarshal(cell, &row[i]) != nil {
				row[i] = new(string(cell))
			}
		}
		rows = append(rows, row)
	}
	return rows
}
