package storage

import (
	"context"
	"maps"
	"slices"
)

// DefaultWorkspace is the workspace that Open gives a view of.
const DefaultWorkspace = "default"

// Workspace returns a view of the workspace with that name, which it adds if there is none.
// Views share their connections, keys and node, so closing one closes all.
func (s *Store) Workspace(ctx context.Context, name string) (*Store, error) {
	view := &Store{database: s.database}
	_, err := s.pool.ExecContext(ctx, `INSERT INTO workspaces (name) SELECT $1::text
		WHERE NOT EXISTS (SELECT FROM workspaces WHERE name = $1) ON CONFLICT DO NOTHING`, name)
	if err != nil {
		return nil, err
	}
	return view, view.enter(ctx, name)
}

func (s *Store) enter(ctx context.Context, name string) error {
	if err := s.pool.QueryRowContext(ctx, `SELECT id FROM workspaces WHERE name = $1`, name).Scan(&s.workspace); err != nil {
		return err
	}
	_, err := s.refresh(ctx)
	return err
}

// Service is the work that a node does on one workspace's lanes.
type Service struct {
	store   *Store
	workers map[LaneKind]Worker
	// withdrawn ends when the node stops giving the service.
	withdrawn context.Context
	withdraw  context.CancelFunc
}

// Service returns one for the store's workspace. It can be given once, by one node.
func (s *Store) Service(workers map[LaneKind]Worker) *Service {
	service := &Service{store: s, workers: workers}
	service.withdrawn, service.withdraw = context.WithCancel(context.Background())
	return service
}

// Serve sets the workspaces that the node works for, and is not called concurrently. The work of any other is
// interrupted, and its lanes are left alone until some node serves it.
func (n *Node) Serve(services ...*Service) {
	next := map[WorkspaceID]*Service{}
	for _, service := range services {
		next[service.store.workspace] = service
	}
	if before := n.services.Swap(&next); before != nil {
		for workspace, service := range *before {
			if next[workspace] != service {
				service.withdraw()
			}
		}
	}
}

// service returns nil for a workspace that the node does not serve.
func (n *Node) service(workspace WorkspaceID) *Service { return (*n.services.Load())[workspace] }

func (n *Node) served() []WorkspaceID { return slices.Collect(maps.Keys(*n.services.Load())) }

// contextOf returns a context that ends with the life or the service. The caller holds l.mu.
func (l *life) contextOf(service *Service) context.Context {
	if l.contexts[service] == nil {
		ctx, cancel := context.WithCancel(l.ctx)
		l.contexts[service] = ctx
		unhook := context.AfterFunc(service.withdrawn, cancel)
		context.AfterFunc(ctx, func() {
			unhook()
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.contexts, service)
		})
	}
	return l.contexts[service]
}

// giveBack is the Worker for a lane of a workspace that the node no longer serves.
func (n *Node) giveBack(ctx context.Context, claim *Claim) error {
	return n.store.Do(ctx, func(tx *Tx) error {
		tx.Hold(claim)
		tx.exec(`UPDATE lanes SET node_id = NULL, due_at = now() WHERE id = $1`, claim.Lane)
		tx.doubtSends([]LaneID{claim.Lane})
		tx.AfterCommit(func() { claim.released = true })
		return nil
	})
}
