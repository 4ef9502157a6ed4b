package config

import (
	"fmt"
	"strconv"
	"strings"
)

// Template is text with its variables expanded, except for the slot number, which only a slot knows.
type Template string

// slotMark encloses the place of a slot number, written as "FIRST,WIDTH". No argument, variable or path can contain a
// NUL, so users cannot type it.
const slotMark = "\x00"

// slotNumber stands for the number of a slot, counted from first and padded with zeros to a width.
func slotNumber(first, width int) string {
	return fmt.Sprintf("%s%d,%d%s", slotMark, first, width, slotMark)
}

// For returns the text for one slot. Slots count from 0; the pool's FirstSlot is added here.
func (t Template) For(slot int) string {
	return t.fill(func(first, width int) string { return fmt.Sprintf("%0*d", width, first+slot) })
}

// PerSlot reports whether the text differs from slot to slot.
func (t Template) PerSlot() bool {
	return strings.Contains(string(t), slotMark)
}

// String returns the text for people to read.
func (t Template) String() string {
	return t.fill(func(int, int) string { return "${BEANROW_SLOT}" })
}

func (t Template) fill(number func(first, width int) string) string {
	if !t.PerSlot() {
		return string(t)
	}
	parts := strings.Split(string(t), slotMark)
	for i := 1; i < len(parts); i += 2 {
		firstText, widthText, _ := strings.Cut(parts[i], ",")
		first, _ := strconv.Atoi(firstText)
		width, _ := strconv.Atoi(widthText)
		parts[i] = number(first, width)
	}
	return strings.Join(parts, "")
}
