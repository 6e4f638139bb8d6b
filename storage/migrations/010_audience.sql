-- +goose Up

ALTER TABLE runs ADD COLUMN borrowed boolean NOT NULL DEFAULT false; -- it has read another channel's memory
