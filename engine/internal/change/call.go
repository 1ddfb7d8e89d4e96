package change

// Call is what is kept of an HTTP call or a Job while it is queued or under way.
type Call struct {
	Key, Rule, ActionID string
	Kind                Kind
	Reason              string
}

// Call describes a change whose Op calls out.
func (c *Change) Call() Call { return Call{c.CallKey, c.Rule, c.ActionID, c.Kind, c.Reason} }
