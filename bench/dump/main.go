// Command dump writes the values of each PostgreSQL query to a file as they arrive, and syncs it. It has no snapshot,
// format, checksum or commit, and uses no code of partex.
//
//	dump FOLDER URL QUERY...
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: dump FOLDER URL QUERY...")
	}
	group, ctx := errgroup.WithContext(context.Background())
	for i, query := range os.Args[3:] {
		group.Go(func() error { return dump(ctx, os.Args[2], query, filepath.Join(os.Args[1], strconv.Itoa(i))) })
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
}

func dump(ctx context.Context, address, query, path string) error {
	conn, err := pgconn.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var syncs errgroup.Group // one is always under way, so that the disk never rests
	syncs.SetLimit(1)
	rows := conn.ExecParams(ctx, query, nil, nil, nil, []int16{pgtype.BinaryFormatCode})
	for rows.NextRow() {
		for _, value := range rows.Values() {
			if _, err := file.Write(value); err != nil {
				return err
			}
		}
		syncs.TryGo(file.Sync)
	}
	_, err = rows.Close()
	return errors.Join(err, file.Sync(), syncs.Wait())
}
