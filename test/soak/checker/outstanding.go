package checker

import "time"

// Outstanding lists all that tend still has to do, given that nobody else holds anything back.
// tunnelRule says whether the tunnels' rule is in force.
func (w World) Outstanding(now time.Time, tunnelRule bool) []Violation {
	var all []Violation
	for key, object := range w {
		if task := w.task(key, object, now, tunnelRule); task != "" {
			all = append(all, Violation{Convergence, key, now, task})
		}
	}
	return all
}

func (w World) task(key Key, o *Object, now time.Time, tunnelRule bool) string {
	is := func(resource string) bool { return key.Resource == resource }
	switch wantsFinalizer := managed(o) && (is(Databases) || is(Tunnels) && tunnelRule); {
	case is(Namespaces) && doomed(o):
		return "it is due for deletion"
	case key.Namespace == Estate:
		return w.estateTask(key, o)
	case is(Namespaces), is(CRDs), is(Pods):
		return ""
	case isStorage(key):
		return storageTask(key, o)
	case is(Secrets):
		return archiveTask(o, now)
	case key.Namespace == Neighbourhood:
		return w.neighbourTask(key, o, now)
	case Deleting(o):
		return "its deletion has not finished"
	case wantsFinalizer && !Held(o):
		return "it lacks the finalizer"
	case !wantsFinalizer && Held(o):
		return "its finalizer is stranded"
	case is(Tickets) && managed(o) && expired(o, now),
		is(Sessions) && idle(o),
		is(ConfigMaps) && managed(o) && w.unused(o),
		is(Runs) && managed(o) && w.superseded(o):
		return "it is due for deletion"
	case ignored(o):
		return ""
	case (is(Tickets) || is(Sessions) || is(Databases)) && !Observed(o):
		return "its condition is out of date"
	case Annotated(o.GetAnnotations()):
		return "it still carries an annotation of tend's"
	}
	return ""
}
