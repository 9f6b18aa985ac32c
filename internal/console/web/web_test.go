package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(t *testing.T, target, tag string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	request.Header.Set("If-None-Match", tag)
	response := httptest.NewRecorder()
	Handler().ServeHTTP(response, request)
	return response
}

func TestEveryFileHasATypeAndNoneTurnsTextIntoMarkup(t *testing.T) {
	markup := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|setHTML|DOMParser|document\.write|\beval\(`)
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		response := get(t, strings.TrimPrefix(name, "static"), "")
		if response.Code != http.StatusOK || response.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, type %q", name, response.Code, response.Header().Get("Content-Type"))
		}
		if found := markup.Find(response.Body.Bytes()); found != nil {
			t.Errorf("%s uses %s", name, found)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAnUnchangedFileIsTakenFromTheCache(t *testing.T) {
	tag := get(t, "/", "").Header().Get("ETag")
	for target, want := range map[string]int{
		"/": http.StatusNotModified, "/main.js": http.StatusOK, "/lib/": http.StatusNotFound, "/../web.go": http.StatusNotFound,
	} {
		if got := get(t, target, tag).Code; got != want {
			t.Errorf("%s: status %d, want %d", target, got, want)
		}
	}
}
