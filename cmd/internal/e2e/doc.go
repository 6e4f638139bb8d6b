// Package e2e tests the built program from outside, against real Postgres and the fake platforms and model.
package e2e
