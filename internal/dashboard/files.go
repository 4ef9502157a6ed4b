package dashboard

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:embed web
var files embed.FS

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+digest(content)+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// policy is the Content-Security-Policy. It admits one inline script, the import map, which cannot be a file and which
// lets the vendored modules stay as they were published. Trusted types with no policy make innerHTML throw.
var policy = sync.OnceValue(func() string {
	page, _ := files.ReadFile("web/index.html")
	_, rest, _ := bytes.Cut(page, []byte(`<script type="importmap">`))
	importMap, _, _ := bytes.Cut(rest, []byte("</script>"))
	return "default-src 'none'; script-src 'self' 'sha256-" + digest(importMap) + "'; style-src 'self'; " +
		"img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
})

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}
