package sim

import "context"

// unlessInterrupted returns as soon as ctx ends, and leaves read to finish in the background.
// Neither a wait for standard input nor the YAML parser can be stopped.
func unlessInterrupted[T any](ctx context.Context, read func() ([]T, error)) ([]T, error) {
	var found []T
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
