package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func TestS3OpenSendsNothing(t *testing.T) {
	newFront(t).wantRequests(t)
}

func TestS3OnlyOtherEndpointsGetCompatibleSettings(t *testing.T) {
	location := newS3Lake(t)
	for _, compatible := range []bool{true, false} {
		o := open(t, location).(*s3Store).client.Options()
		if o.UsePathStyle != compatible || (o.RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired) != compatible {
			t.Errorf("compatible %v: path style %v, checksums %v", compatible, o.UsePathStyle, o.RequestChecksumCalculation)
		}
		t.Setenv("AWS_ENDPOINT_URL", "")
		t.Setenv("AWS_ENDPOINT_URL_S3", "")
	}
}

func TestS3RaceIsSettledByAskingAgain(t *testing.T) {
	f := newFront(t)
	raced := refuse(http.StatusConflict, "ConditionalRequestConflict")
	f.on("PUT", raced, raced)
	create(t, f.store, "k", "1")
	wantBody(t, f.direct, "k", []byte("1"))

	f.on("PUT", raced)
	_, err := f.store.Put(t.Context(), "k", nil, Absent)
	wantError(t, err, ErrConflict)

	f.set(raced)
	_, err = f.store.Put(t.Context(), "k", nil, Absent)
	wantFailure(t, err, "ConditionalRequestConflict")
}

func TestS3FailuresNameTheObjectAndTheRemedy(t *testing.T) {
	for remedy, spoil := range map[string]func(*testing.T, *front){
		"aws s3 mb":             func(_ *testing.T, f *front) { f.store.bucket = "missing" },
		"allow s3:ListBucket":   func(_ *testing.T, f *front) { f.set(refuse(http.StatusForbidden, "AccessDenied")) },
		"wrong or have expired": func(_ *testing.T, f *front) { f.set(refuse(http.StatusForbidden, "InvalidAccessKeyId")) },
		"cannot reach":          func(_ *testing.T, f *front) { f.server.Close() },
		"set AWS_REGION to eu-west-1": func(_ *testing.T, f *front) {
			f.set(func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
				w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
				refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, moto)
			})
		},
		"set AWS_PROFILE": func(t *testing.T, f *front) {
			t.Helper()
			for _, name := range []string{
				"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
				"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
			} {
				t.Setenv(name, "")
			}
			f.store = open(t, f.store.url("")).(*s3Store)
		},
	} {
		t.Run(remedy, func(t *testing.T) {
			f := newFront(t)
			spoil(t, f)
			_, listErr := f.store.List(t.Context(), "", 0)
			for _, err := range append(everyCall(t.Context(), f.store, "k"), listErr, f.store.Delete(t.Context(), "a", "b")) {
				wantFailure(t, err, f.store.url(""), remedy)
			}
		})
	}
}

func TestS3A404FromAnotherServerIsNotAMissingObject(t *testing.T) {
	f := newFront(t)
	f.set(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	_, _, err := f.store.Get(t.Context(), "k")
	wantFailure(t, err, "404")
}

func TestS3GetRetriesABrokenBody(t *testing.T) {
	f := newFront(t)
	create(t, f.direct, "k", "whole")
	f.on("GET", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", "5")
		_, _ = io.WriteString(w, "wh")
	})
	wantBody(t, f.store, "k", []byte("whole"))
}

func TestS3ListAndDeleteGoBeyondOnePage(t *testing.T) {
	f := newFront(t)
	keys := make([]string, maxKeys+2)
	for i := range keys {
		keys[i] = fmt.Sprintf("%04d", i)
		create(t, f.direct, keys[i], "")
	}
	wantKeys(t, f.store, "", 0, keys...)
	wantKeys(t, f.store, "", maxKeys+1, keys[:maxKeys+1]...)
	f.drain()
	must(t, f.store.Delete(t.Context(), keys...))
	f.wantRequests(t, "POST", "POST")
	wantKeys(t, f.store, "", 0)
}

func TestS3ListSkipsFolderMarkersAndNeighbours(t *testing.T) {
	s := newFront(t).direct
	for _, name := range []string{"lake/", "lake/t/", "lake/t/a", "lakeside/b"} {
		_, err := s.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &name})
		must(t, err)
	}
	wantKeys(t, s, "", 0, "t/a")
	wantKeys(t, s, "", 1, "t/a")
}

func TestS3DeleteReportsAFailureInsideASuccessfulReply(t *testing.T) {
	f := newFront(t)
	f.set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "<DeleteResult><Error><Key>lake/b</Key><Code>AccessDenied</Code></Error></DeleteResult>")
	})
	wantFailure(t, f.store.Delete(t.Context(), "a", "b"), f.store.url("b"), "s3:DeleteObject")
}

func TestS3DeleteWorksWithoutTheBulkCall(t *testing.T) {
	f := newFront(t)
	create(t, f.direct, "a", "")
	create(t, f.direct, "b", "")
	f.on("POST", refuse(http.StatusBadRequest, "MissingContentMD5"))
	must(t, f.store.Delete(t.Context(), "a", "b"))
	wantKeys(t, f.direct, "", 0)
}

func TestS3SmallUploadIsOneRequestAndASmallBuffer(t *testing.T) {
	f := newFront(t)
	upload := startWriting(t, f.store, "k", noise(1000)).(*s3Upload)
	if held := cap(upload.filling); held > 2000 {
		t.Errorf("holds %d bytes", held)
	}
	must(t, upload.Finish())
	f.wantRequests(t, "PUT")
}

func TestS3LargeUploadFillsOnePartWhileOthersAreSent(t *testing.T) {
	f := newFront(t)
	arrived, filled := make(chan struct{}), make(chan struct{})
	f.on("part", slices.Repeat([]fault{func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
		arrived <- struct{}{}
		<-filled
		moto.ServeHTTP(w, r)
	}}, partsInFlight)...)
	body := noise((partsInFlight+1)*partSize + 1)
	upload := startWriting(t, f.store, "k", body[:len(body)-1])
	for range partsInFlight {
		<-arrived
	}

	// Another upload has to wait for a place.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	other, err := f.store.Upload(ctx, "other")
	must(t, err)
	if _, err := other.Write(body[:partSize+1]); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the write to wait", err)
	}

	close(filled)
	_, err = upload.Write(body[len(body)-1:])
	must(t, err)
	must(t, upload.Finish())
	f.wantRequests(t, slices.Concat([]string{"begin"}, slices.Repeat([]string{"part"}, partsInFlight+2), []string{"complete"})...)
	wantBody(t, f.direct, "k", body)
}

func TestS3UploadDeclaresTheChecksumsThatAWSGets(t *testing.T) {
	f := newFront(t)
	f.store.client = s3.New(f.store.client.Options(), func(o *s3.Options) {
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
	})
	f.set(func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
		switch operation(r) {
		case "begin":
			if got := r.Header.Get("X-Amz-Checksum-Algorithm"); got != "CRC32" {
				t.Errorf("declared the checksum %q", got)
			}
		case "part":
			w.Header().Set("X-Amz-Checksum-Crc32", r.Header.Get("X-Amz-Checksum-Crc32"))
		case "complete":
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			if strings.Count(string(body), "==</ChecksumCRC32>") != 2 {
				t.Errorf("completed with %s", body)
			}
		}
		moto.ServeHTTP(w, r)
	})
	body := noise(partSize + 1)
	must(t, startWriting(t, f.store, "k", body).Finish())
	wantBody(t, f.direct, "k", body)
}

func TestS3UploadSurvivesLostReplies(t *testing.T) {
	f := newFront(t)
	body := noise(partSize + 1)
	f.on("part", loseReply)
	must(t, startWriting(t, f.store, "a", body).Finish())
	wantBody(t, f.direct, "a", body)

	gone := refuse(http.StatusNotFound, "NoSuchUpload")
	f.on("complete", loseReply, gone)
	must(t, startWriting(t, f.store, "b", body).Finish())
	wantBody(t, f.direct, "b", body)

	f.on("complete", gone)
	wantFailure(t, startWriting(t, f.store, "c", body).Finish(), "NoSuchUpload")
}

func TestS3UnfinishedUploadLeavesNoPartsAndNoGoroutine(t *testing.T) {
	f := newFront(t)
	f.on("part", refuse(http.StatusForbidden, "AccessDenied"))
	wantFailure(t, startWriting(t, f.store, "failed", noise(partSize+1)).Finish(), f.store.url("failed"), "AccessDenied")

	stuck := make(chan struct{})
	f.set(func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
		// A part of the failed upload may still be on its way.
		if operation(r) != "part" || !strings.HasSuffix(r.URL.Path, "/aborted") {
			pass(w, r, moto)
			return
		}
		close(stuck)
		<-r.Context().Done()
	})
	upload := startWriting(t, f.store, "aborted", noise(partSize+1))
	<-stuck
	upload.Abort()

	wantNoGoroutineIn(t, "s3Upload")
	wantKeys(t, f.direct, "", 0)
	out, err := f.direct.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &f.direct.bucket})
	must(t, err)
	if len(out.Uploads) > 0 {
		t.Errorf("%d uploads are still open", len(out.Uploads))
	}
}

func wantNoGoroutineIn(t *testing.T, receiver string) {
	t.Helper()
	stacks := make([]byte, 1<<20)
	lines := strings.Split(string(stacks[:runtime.Stack(stacks, true)]), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "(*"+receiver+")") }); i >= 0 {
		t.Errorf("a goroutine is still in %s", lines[i])
	}
}
