package storage

// AnyNodeAlive reports whether a gateway is running on the database.
func (tx *Tx) AnyNodeAlive() (alive bool, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM nodes WHERE expires_at > now())`).QueryRow(into(&alive))
	err = tx.Flush()
	return alive, err
}
