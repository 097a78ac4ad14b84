package store

import (
	"net/http"
	"slices"
	"testing"
)

func TestCheckFindsAStoreWithoutConditionalWrites(t *testing.T) {
	f := newFront(t)
	for finding, spoil := range map[string]fault{
		"create an object that exists":   strip("If-None-Match"),
		"replace a version that is gone": strip("If-Match"),
		"refused to create":              refuse(http.StatusPreconditionFailed, "PreconditionFailed"),
		"NotImplemented":                 refuse(http.StatusNotImplemented, "NotImplemented"),
	} {
		f.on("PUT", slices.Repeat([]fault{spoil}, 4)...)
		wantFailure(t, CheckConditionalWrites(t.Context(), f.store, "_freshet/check"), finding, useConditionalStore)
		wantKeys(t, f.direct, "", 0)
	}
}

func TestCheckToleratesItsOwnRetriedWrites(t *testing.T) {
	f := newFront(t)
	f.on("PUT", slices.Repeat([]fault{loseReply, pass}, 4)...)
	must(t, CheckConditionalWrites(t.Context(), f.store, "_freshet/check"))
	f.wantRequests(t, append(slices.Repeat([]string{"PUT", "PUT", "GET", "PUT", "PUT"}, 2), "DELETE")...)
	wantKeys(t, f.direct, "", 0)
}
