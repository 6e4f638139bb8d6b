package view

import (
	"context"

	"deputy/core/audit"
	"deputy/core/say"
	"deputy/storage"
)

// Audit is a page of the trail, newest first.
type Audit struct {
	Rows []storage.AuditEntry
	// Next is the id to go on before, or zero. Unfinished says that the page is short because only a stretch was searched.
	Next       int64
	Unfinished bool
	// Problem says what is wrong with the filter.
	Problem string
}

// Audit is for admins.
func (v View) Audit(typed audit.Typed, before int64) (page Audit, err error) {
	filter, err := v.auditFilter(typed)
	if err == nil {
		page.Rows, page.Next, err = v.Tx.AuditPage(filter, before, pageSize)
	}
	page.Unfinished = page.Next != 0 && len(page.Rows) < pageSize
	page.Problem, err = refusalIn(err)
	return page, err
}

func (v View) auditFilter(typed audit.Typed) (storage.AuditFilter, error) {
	if err := v.AdminOnly(); err != nil {
		return storage.AuditFilter{}, err
	}
	filter, err := typed.Filter(v.Host.Setup().Zone(v.Actor))
	if err != nil {
		return filter, say.Errorf("That filter cannot be used: %s.", say.Literal(say.Clip(err.Error(), 400)))
	}
	return filter, nil
}

// ExportAudit records that an admin exports the rows that match, and then gives them to what begin returns.
func (v *Visit) ExportAudit(ctx context.Context, typed audit.Typed, begin func() func([]storage.AuditEntry) error) error {
	filter, err := Get(ctx, v, func(v View) (storage.AuditFilter, error) {
		v.Record(&storage.Run{}, "exported the audit trail")
		return v.auditFilter(typed)
	})
	if err != nil {
		return err
	}
	return audit.Export(ctx, v.Host.Store, filter, begin())
}

// VerifyAudit is audit.Verify for an admin.
func (v *Visit) VerifyAudit(ctx context.Context) (audit.Report, error) {
	if _, err := Get(ctx, v, func(v View) (bool, error) { return true, v.AdminOnly() }); err != nil {
		return audit.Report{}, err
	}
	return audit.Verify(ctx, v.Host.Store, nil)
}
