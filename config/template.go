package config

import (
	"strconv"
	"strings"
)

// Template is text with its variables expanded, except for the slot number, which only a slot knows.
type Template string

// slotMark stands for the slot number. No argument, variable or path can contain a NUL, so users cannot type it.
const slotMark = "\x00"

// For returns the text for one slot. Slots count from 0.
func (t Template) For(slot int) string {
	return strings.ReplaceAll(string(t), slotMark, strconv.Itoa(slot))
}
