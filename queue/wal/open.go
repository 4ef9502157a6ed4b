package wal

import "errors"

// Open visits the records of the log in dir, in order, and readies it for more. It creates a log if there is none.
//
// A tail that a crash has torn is dropped and returned. Damage to records that had been synced is an error of type
// *Damage, and then nothing is changed. An existing log opens on a full disk too.
func Open(dir Dir, segmentSize int64, visit Visitor) (l *Log, torn *Damage, err error) {
	r, err := newReader(dir)
	if err != nil {
		return nil, nil, err
	}
	if err := r.replay(visit); err != nil {
		return nil, nil, err
	}
	l = &Log{dir: dir, segmentSize: segmentSize, sealed: r.sealed, mark: mark{oldest: r.oldest()}}
	l.syncDone.L = &l.mu
	if err := l.resume(r); err != nil {
		return nil, nil, errors.Join(err, l.closeFiles())
	}
	return l, r.torn, nil
}

func (l *Log) resume(r *reader) (err error) {
	if err := l.remove(r.numbers, func(number uint32) bool { return number > r.end.Segment() }); err != nil {
		return err
	}
	if l.markFile, err = l.dir.Open(markName); err != nil {
		return err
	}
	if r.end == 0 {
		r.end = position(1, headerSize)
		l.active, err = l.createSegment(1, l.segmentSize)
	} else {
		err = l.secureTail(r)
	}
	if err != nil {
		return err
	}
	l.unsynced = []*segment{l.active}
	l.end, l.synced = r.end, r.end
	l.written.Store(uint64(r.end))
	if err := l.dir.Sync(); err != nil {
		return err
	}
	if err := l.saveMark(l.mark.oldest, r.end); err != nil {
		return err
	}
	// Until now a power cut could bring back an earlier mark, which asks for these segments.
	return l.remove(r.numbers, func(number uint32) bool { return number < l.mark.oldest })
}

func (l *Log) remove(numbers []uint32, unwanted func(number uint32) bool) error {
	for _, number := range numbers {
		if unwanted(number) {
			if err := l.dir.Remove(segmentName(number)); err != nil {
				return err
			}
		}
	}
	return nil
}

// secureTail makes what was just replayed durable, and clears what follows it so that no record from before the
// crash can line up behind new ones.
func (l *Log) secureTail(r *reader) error {
	last := r.end.Segment()
	l.active = &segment{number: last, size: int64(len(r.data))}
	var err error
	if l.active.file, err = l.dir.Open(segmentName(last)); err != nil {
		return err
	}
	dirty := r.end.Offset() + r.written(r.end.Offset())
	clear(r.data[r.end.Offset():dirty])
	if err := rewrite(l.active.file, last, r.data[:dirty], r.mark.synced); err != nil {
		return err
	}
	for number := max(l.mark.oldest, r.mark.synced.Segment()); number < last; number++ {
		if _, err := r.load(number); err != nil {
			return err
		}
		file, err := l.dir.Open(segmentName(number))
		if err != nil {
			return err
		}
		if err := errors.Join(rewrite(file, number, r.data, r.mark.synced), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// rewrite syncs the part of a segment that lies beyond synced. It writes that part again first, because after a
// failed sync the kernel goes on serving pages that it will never try to store.
func rewrite(file File, number uint32, data []byte, synced Position) error {
	var from int64
	if synced.Segment() == number {
		from = min(synced.Offset(), int64(len(data)))
	}
	if _, err := file.WriteAt(data[from:], from); err != nil && !OutOfSpace(err) {
		return err
	} else if err != nil {
		// A copy-on-write file system needs space even to overwrite. Cutting off the zeros needs none.
		if err := file.Truncate(int64(intactLength(data, number))); err != nil {
			return err
		}
	}
	return file.Sync()
}

func intactLength(data []byte, number uint32) int {
	r := reader{data: data}
	end, _, _ := r.run(position(number, headerSize), func(uint32, []byte) error { return nil })
	return int(end.Offset())
}
