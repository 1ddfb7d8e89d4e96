package expr

// Reads is what evaluation depends on.
type Reads struct {
	// Object and Namespace are nil when not read.
	Object, Namespace *Fields
	// Related has an entry for each look-up used: what is read of its items.
	Related map[string]*Fields
	// EveryItem has the look-ups of which more is asked than whether they find anything.
	EveryItem map[string]bool
	// Now is set when a result depends on the time.
	Now bool
	// Inexact is set when a condition uses the time other than in a linear
	// comparison, and so is evaluated again every minute.
	Inexact bool
	// Saved is set when a result depends on saved.
	Saved bool
}

// Merge adds all that other reads, sharing no memory with it.
func (r *Reads) Merge(other Reads) {
	if other.Object != nil {
		r.of(origin{name: objectName}).Merge(other.Object)
	}
	if other.Namespace != nil {
		r.of(origin{name: namespaceName}).Merge(other.Namespace)
	}
	for name, fields := range other.Related {
		r.of(origin{name: name, related: true}).Merge(fields)
	}
	for name := range other.EveryItem {
		r.needEveryItem(name)
	}
	r.Saved = r.Saved || other.Saved
	r.Now = r.Now || other.Now
	r.Inexact = r.Inexact || other.Inexact
}

func (r *Reads) needEveryItem(lookup string) {
	if r.EveryItem == nil {
		r.EveryItem = map[string]bool{}
	}
	r.EveryItem[lookup] = true
}

// origin is the object, its Namespace, or the items of a look-up.
type origin struct {
	name    string
	related bool
}

// of returns the fields read of an origin, which from then on counts as read.
func (r *Reads) of(o origin) *Fields {
	if o.related {
		if r.Related == nil {
			r.Related = map[string]*Fields{}
		}
		if r.Related[o.name] == nil {
			r.Related[o.name] = &Fields{}
		}
		return r.Related[o.name]
	}
	fields := &r.Object
	if o.name == namespaceName {
		fields = &r.Namespace
	}
	if *fields == nil {
		*fields = &Fields{}
	}
	return *fields
}
