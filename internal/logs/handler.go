package logs

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"
)

// handler turns slog records into entries.
type handler struct {
	hub   *Hub
	base  Entry  // the tags and attributes given to With
	group string // the prefix of keys: each open group and a dot
}

func (h *handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.hub.level
}

func (h *handler) Handle(_ context.Context, r slog.Record) error {
	e := h.base
	e.Time, e.Level, e.Message = r.Time, r.Level.String(), shorten(r.Message)
	for a := range r.Attrs {
		e.addAttr(h.group, a)
	}
	h.hub.publish(&e, rankEvent)
	return nil
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	for _, a := range attrs {
		with.base.addAttr(h.group, a)
	}
	with.base.Attrs = slices.Clip(with.base.Attrs) // so that each append copies, and events share nothing
	return &with
}

func (h *handler) WithGroup(name string) slog.Handler {
	with := *h
	with.group += name + "."
	return &with
}

func (e *Entry) addAttr(group string, a slog.Attr) {
	key, value := group+a.Key, a.Value.Resolve()
	switch {
	case value.Kind() == slog.KindGroup:
		if a.Key != "" {
			group = key + "."
		}
		for _, member := range value.Group() {
			e.addAttr(group, member)
		}
	case a.Key == "":
	case key == "pool":
		e.Pool = value.String()
	case key == "job":
		e.Job = shorten(value.String())
	case key == "slot" && value.Kind() == slog.KindInt64:
		e.Slot = new(int(value.Int64()))
	default:
		e.Attrs = append(e.Attrs, newAttr(key, value))
	}
}

func newAttr(key string, value slog.Value) Attr {
	a := Attr{Key: key, Value: shorten(value.String())}
	switch v := value.Any().(type) {
	case int64, uint64, bool:
		a.literal = true
	case float64:
		a.literal = !math.IsNaN(v) && !math.IsInf(v, 0)
	case time.Time:
		a.Value = v.Format(timeLayout)
	case []byte:
		a.Value = shorten(string(v))
	}
	return a
}

// shorten bounds a text in an event, which may quote a worker or a job.
func shorten(text string) string {
	if len(text) <= maxLine {
		return text
	}
	end := splitPoint(text)
	return fmt.Sprintf("%s [%d more bytes cut]", text[:end], len(text)-end)
}
