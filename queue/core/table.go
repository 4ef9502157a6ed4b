package core

// table finds jobs by id. Ids are consecutive, so neighbours share a page, and the map stays small enough for the
// processor's cache where one entry for each job would not.
type table map[uint64]*page

const pageSize = 16

type page [pageSize]*Job

func (t table) get(id uint64) *Job {
	if p := t[id/pageSize]; p != nil {
		return p[id%pageSize]
	}
	return nil
}

func (t table) add(j *Job) {
	p := t[j.ID/pageSize]
	if p == nil {
		p = new(page)
		t[j.ID/pageSize] = p
	}
	p[j.ID%pageSize] = j
}

func (t table) remove(id uint64) {
	p := t[id/pageSize]
	p[id%pageSize] = nil
	if *p == (page{}) {
		delete(t, id/pageSize)
	}
}
