package main

import (
	"testing"
)

func TestTargetIsJudgedOnMediansInTheRightDirection(t *testing.T) {
	fast, slow := samples{30, 1, 40, 20, 900}, samples{10, 9, 11}
	for _, c := range []struct {
		result result
		want   string
	}{
		{result{row{ratio: 3}, fast, slow}, "3x: met"},
		{result{row{ratio: 3.1}, fast, slow}, "3.1x: MISSED"},
		{result{row{ratio: 1, cost: true}, fast, slow}, "1x: MISSED"},
		{result{row{under: 30, cost: true}, fast, slow}, "under 30: MISSED"},
		{result{row{under: 31, cost: true}, fast, slow}, "under 31: met"},
	} {
		if got := c.result.target(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestLostOrRepeatedJobFailsATrial(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()) // a failed trial keeps its folder there
	for _, numbers := range [][]int{{2, 0, 1}, {0, 1}, {0, 1, 1}, {0, 1, 2, 2}, {0, 1, 3}, {}} {
		_, err := try(t.Context(), settings{}, func(run *trial) float64 {
			run.mustBeEachOnce(numbers, 3)
			return 0
		})
		if whole := len(numbers) > 0 && numbers[0] == 2; whole != (err == nil) {
			t.Errorf("runs %v of 3 jobs: got error %v", numbers, err)
		}
	}
}
