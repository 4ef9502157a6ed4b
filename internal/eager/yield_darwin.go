package eager

import "runtime"

func yield() { runtime.Gosched() }
