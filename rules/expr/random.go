package expr

import (
	"crypto/rand"
	"math/big"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

const (
	randomCall     = "random"
	randomAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	maxRandom      = 4096
)

// random is the one function whose result differs at each evaluation. So only what is written once may call it.
func random(ev *Eval, args operands) ref.Val {
	length, isInt := args[0].(types.Int)
	if !isInt {
		return wrongTypes(randomCall, args)
	}
	if length < 1 || length > maxRandom {
		return types.WrapErr(wrongTypesError("random() takes a length from 1 to " + strconv.Itoa(maxRandom)))
	}
	ev.meter.spend(int(length))
	text, choices := make([]byte, length), big.NewInt(int64(len(randomAlphabet)))
	for i := range text {
		choice, err := rand.Int(rand.Reader, choices)
		if err != nil {
			return types.WrapErr(err)
		}
		text[i] = randomAlphabet[choice.Int64()]
	}
	return types.String(text)
}

// Generates reports whether the template calls random().
func (t *Template) Generates() bool {
	return slices.ContainsFunc(t.exprs(), func(e *Expr) bool { return e.generates })
}
