package wal

import (
	"errors"
	"slices"
)

// Salvage visits each intact record of a log, also those behind damage, and returns the stretches that it could not
// read. A record that the visitor refuses is such a stretch. Salvage changes nothing.
func Salvage(dir Dir, visit Visitor) ([]Damage, error) {
	r, err := newReader(dir)
	if err != nil {
		return nil, err
	}
	s := salvage{reader: r, visit: visit}
	next, sealed := r.oldest(), false
	for _, number := range r.numbers {
		if number < next {
			continue
		}
		if number > next {
			s.lose(position(next, 0), 0, causeMissing)
		}
		if sealed, err = s.segment(number); err != nil {
			return nil, err
		}
		next = number + 1
	}
	if sealed || next <= r.mark.synced.Segment() {
		s.lose(position(next, 0), 0, causeMissing)
	}
	return s.lost, nil
}

type salvage struct {
	*reader
	visit Visitor
	lost  []Damage
}

func (s *salvage) lose(at Position, bytes int64, cause string) {
	damage := s.damage(at, cause)
	damage.Bytes = bytes
	s.lost = append(s.lost, *damage)
}

func (s *salvage) segment(number uint32) (sealed bool, err error) {
	cause, err := s.load(number)
	if err != nil {
		return false, err
	}
	if cause != "" {
		s.lose(position(number, 0), min(headerSize, int64(len(s.data))), cause)
	}
	if len(s.data) < headerSize {
		return false, nil
	}
	stop := position(number, s.written(0))
	for at := position(number, headerSize); ; {
		end, sealed, err := s.run(at, s.visit)
		if sealed {
			return true, nil
		}
		cause = causeRecord
		if refused, ok := errors.AsType[*Damage](err); ok {
			cause = refused.Cause
		}
		at = s.nextFrame(end, stop)
		// Where records end without a seal, only the mark or a segment beyond the spare shows that there were more.
		if at > end || end < s.mark.synced || slices.Contains(s.numbers, number+2) {
			s.lose(end, int64(at-end), cause)
		}
		if at >= stop {
			return false, nil
		}
	}
}

// nextFrame returns the place of the first intact frame after from, or the end of the written bytes.
func (s *salvage) nextFrame(from, stop Position) Position {
	for at := from + 1; at < stop; at++ {
		if _, ok := parseFrame(s.data[at.Offset():], at); ok {
			return at
		}
	}
	return max(from, stop)
}
