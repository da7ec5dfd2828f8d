// Command porcupine checks a history with Porcupine, as the baseline of the benchmark.
//
//	porcupine FILE
//
// Each block is a register, in a partition of its own. Like `durcut check --json`, it prints one
// JSON object and exits with 0 for consistent, 1 for a violation and 2 for bad input. It takes what
// registers can express: complete reads and writes of one block, and flushes, which mean nothing
// without a crash. It refuses anything else.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

type line struct {
	Type    string `json:"type"`
	ID      uint64 `json:"id"`
	Op      string `json:"op"`
	Block   uint64 `json:"block"`
	Count   uint64 `json:"count"`
	Value   string `json:"value"`
	Initial string `json:"initial"`
}

// Values are interned, so that the search compares and hashes integers. The initial one is 0.
type value uint32

type access struct {
	block uint64
	value value
	write bool
}

var registers = porcupine.Model{
	Partition: byBlock,
	Init:      func() any { return value(0) },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		if a.write {
			return true, a.value
		}
		return a.value == state.(value), state
	},
	Hash: func(state any) uint64 { return uint64(state.(value)) },
}

func byBlock(history []porcupine.Operation) [][]porcupine.Operation {
	blocks := map[uint64][]porcupine.Operation{}
	for _, operation := range history {
		block := operation.Input.(access).block
		blocks[block] = append(blocks[block], operation)
	}
	partitions := make([][]porcupine.Operation, 0, len(blocks))
	for _, operations := range blocks {
		partitions = append(partitions, operations)
	}
	return partitions
}

// read uses line numbers as time.
func read(input io.Reader) ([]porcupine.Operation, error) {
	decoder := json.NewDecoder(bufio.NewReaderSize(input, 1<<20))
	var header line
	if err := decoder.Decode(&header); err != nil || header.Initial == "" {
		return nil, errors.New("line 1: expected a header with an initial value")
	}

	type request struct {
		line
		invoked int64
	}
	inFlight := map[uint64]request{}
	values := map[string]value{header.Initial: 0}
	var history []porcupine.Operation
	var event line
	for now := int64(2); ; now++ {
		event = line{}
		if err := decoder.Decode(&event); err == io.EOF {
			break
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", now, err)
		}
		if event.Type == "invoke" {
			inFlight[event.ID] = request{event, now}
			continue
		}
		call, found := inFlight[event.ID]
		if event.Type != "ok" || !found {
			return nil, fmt.Errorf("line %d: expected an invoke, or the ok of one", now)
		}
		delete(inFlight, event.ID)
		if call.Op == "flush" {
			continue
		}
		text := call.Value
		if call.Op == "read" {
			text = event.Value
		}
		if text == "" || call.Count > 1 {
			return nil, fmt.Errorf("line %d: expected one value for one block", call.invoked)
		}
		interned, known := values[text]
		if !known {
			interned = value(len(values))
			values[text] = interned
		}
		history = append(history, porcupine.Operation{
			Input:  access{call.Block, interned, call.Op == "write"},
			Call:   call.invoked,
			Return: now,
		})
	}
	if len(inFlight) > 0 {
		return nil, errors.New("a request is unanswered")
	}
	return history, nil
}

func run(arguments []string) (consistent bool, err error) {
	if len(arguments) != 1 {
		return false, errors.New("usage: porcupine FILE")
	}
	start := time.Now()
	file, err := os.Open(arguments[0])
	if err != nil {
		return false, err
	}
	defer file.Close()
	history, err := read(file)
	if err != nil {
		return false, err
	}
	reading := time.Since(start)

	verdict := "violation"
	if consistent = porcupine.CheckOperations(registers, history); consistent {
		verdict = "consistent"
	}
	return consistent, json.NewEncoder(os.Stdout).Encode(map[string]any{
		"verdict":       verdict,
		"read_seconds":  reading.Seconds(),
		"check_seconds": (time.Since(start) - reading).Seconds(),
	})
}

func main() {
	consistent, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "porcupine:", err)
		os.Exit(2)
	}
	if !consistent {
		os.Exit(1)
	}
}
