// Command jepsen checks a Jepsen history with Porcupine, as the baseline of the benchmark.
//
//	jepsen cas-register|kv FILE [RUNS]
//
// It prints one JSON object, with the median times of RUNS checks and its own peak memory, and exits
// with 0 for consistent, 1 for a violation and 2 for bad input. It reads only the two layouts that
// the benchmark's files have. Like durcut, it leaves out what failed, and reads whose outcome is
// unknown.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"os"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"
)

// The groups are the process, type, function, key and value.
var layouts = []*regexp.Regexp{
	regexp.MustCompile(`^\{:process (\d+), :type :(\w+), :f :(\w+),(?: :key "(\w*)",)? :value (.*)\}$`),
	regexp.MustCompile(`^INFO +jepsen\.util - (\d+)\s+:(\w+)\s+:(\w+)()\s+(.*)$`),
}

type verb int

const (
	read verb = iota
	write
	swap
	extend
)

var verbs = map[string]verb{
	"read": read, "get": read, "write": write, "put": write, "cas": swap, "append": extend,
}

// A register's values are interned, so that the search compares and hashes integers. Nil is 0.
type access struct {
	verb        verb
	unknown     bool
	key, text   string
	value, from uint32
}

var seed = maphash.MakeSeed()

var models = map[string]porcupine.Model{
	"cas-register": {
		Init: func() any { return uint32(0) },
		Step: func(state, input, _ any) (bool, any) {
			switch a := input.(*access); {
			case a.verb == read:
				return a.value == state.(uint32), state
			case a.verb == swap && a.from != state.(uint32):
				return a.unknown, state
			default:
				return true, a.value
			}
		},
		Hash: func(state any) uint64 { return uint64(state.(uint32)) },
	},
	"kv": {
		Partition: byKey,
		Init:      func() any { return "" },
		Step: func(state, input, _ any) (bool, any) {
			switch a := input.(*access); a.verb {
			case read:
				return a.text == state.(string), state
			case extend:
				return true, state.(string) + a.text
			default:
				return true, a.text
			}
		},
		Hash: func(state any) uint64 { return maphash.String(seed, state.(string)) },
	},
}

func byKey(history []porcupine.Operation) [][]porcupine.Operation {
	keys := map[string][]porcupine.Operation{}
	for _, operation := range history {
		key := operation.Input.(*access).key
		keys[key] = append(keys[key], operation)
	}
	partitions := make([][]porcupine.Operation, 0, len(keys))
	for _, operations := range keys {
		partitions = append(partitions, operations)
	}
	return partitions
}

// load uses line numbers as time. An operation of unknown outcome returns after all others.
func load(file *os.File) ([]porcupine.Operation, error) {
	values := map[string]uint32{"nil": 0}
	intern := func(text string) uint32 {
		if _, known := values[text]; !known {
			values[text] = uint32(len(values))
		}
		return values[text]
	}
	var all []porcupine.Operation
	running, failed := map[string]int{}, map[int]bool{}
	lines := bufio.NewScanner(file)
	for now := int64(1); lines.Scan(); now++ {
		var fields []string
		for _, layout := range layouts {
			if fields == nil {
				fields = layout.FindStringSubmatch(lines.Text())
			}
		}
		if fields == nil {
			return nil, fmt.Errorf("line %d: expected an operation", now)
		}
		process, kind, value := fields[1], fields[2], fields[5]
		verb, known := verbs[fields[3]]
		if kind == "invoke" && known {
			a := &access{verb: verb, unknown: true, key: fields[4], text: strings.Trim(value, `"`)}
			if from, to, found := strings.Cut(strings.Trim(value, "[]"), " "); found && verb == swap {
				a.from, value = intern(from), to
			}
			a.value = intern(value)
			running[process] = len(all)
			all = append(all, porcupine.Operation{Input: a, Call: now, Return: math.MaxInt32 + now})
			continue
		}
		at, found := running[process]
		if !found {
			return nil, fmt.Errorf("line %d: expected an invocation, or the response to one", now)
		}
		delete(running, process)
		failed[at] = kind == "fail"
		if a := all[at].Input.(*access); kind == "ok" {
			a.unknown, all[at].Return = false, now
			if verb == read {
				a.text, a.value = strings.Trim(value, `"`), intern(value)
			}
		}
	}
	history := all[:0]
	for at, operation := range all {
		if a := operation.Input.(*access); !failed[at] && !(a.unknown && a.verb == read) {
			history = append(history, operation)
		}
	}
	return history, lines.Err()
}

func processorSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func run(arguments []string) (consistent bool, err error) {
	usage := errors.New("usage: jepsen cas-register|kv FILE [RUNS]")
	if len(arguments) == 2 {
		arguments = append(arguments, "1")
	}
	if len(arguments) != 3 {
		return false, usage
	}
	model, known := models[arguments[0]]
	runs, _ := strconv.Atoi(arguments[2])
	if !known || runs < 1 {
		return false, usage
	}
	file, err := os.Open(arguments[1])
	if err != nil {
		return false, err
	}
	defer file.Close()
	history, err := load(file)
	if err != nil {
		return false, err
	}
	seconds, cpu := make([]float64, runs), make([]float64, runs)
	for at := range seconds {
		start, used := time.Now(), processorSeconds()
		consistent = porcupine.CheckOperations(model, history)
		seconds[at], cpu[at] = time.Since(start).Seconds(), processorSeconds()-used
	}
	sort.Float64s(seconds)
	sort.Float64s(cpu)
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return false, err
	}
	kibibytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	verdict := "violation"
	if consistent {
		verdict = "consistent"
	}
	return consistent, json.NewEncoder(os.Stdout).Encode(map[string]any{
		"verdict":       verdict,
		"check_seconds": seconds[runs/2],
		"cpu_seconds":   cpu[runs/2],
		"peak_bytes":    kibibytes * 1024,
	})
}

func main() {
	consistent, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "jepsen:", err)
		os.Exit(2)
	}
	if !consistent {
		os.Exit(1)
	}
}
