// Package lists contains slice functions that package slices does not provide.
package lists

import (
	"slices"
	"strings"
)

// Filter returns the elements that satisfy keep, without modifying list.
func Filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, element := range list {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// FilterOrAll is like [Filter], but returns list if no element satisfies keep.
func FilterOrAll[T any](list []T, keep func(T) bool) []T {
	if kept := Filter(list, keep); len(kept) > 0 {
		return kept
	}
	return list
}

// Map returns the result of convert for each element.
func Map[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

// Take returns at most count elements from the start of list.
func Take[T any](list []T, count int) []T { return list[:min(len(list), count)] }

// Distinct returns list without duplicates, in order.
func Distinct[T comparable](list []T) []T { return Filter(list, NewDuplicateFilter[T]()) }

// Difference returns the elements of list that are not among others.
func Difference[T comparable](list, others []T) []T {
	excluded := make(map[T]bool, len(others))
	for _, other := range others {
		excluded[other] = true
	}
	return Filter(list, func(element T) bool { return !excluded[element] })
}

// NewDuplicateFilter returns a predicate that is true only for the first occurrence of a value.
func NewDuplicateFilter[T comparable]() func(T) bool {
	seen := map[T]bool{}
	return func(value T) bool {
		isFirst := !seen[value]
		seen[value] = true
		return isFirst
	}
}

// AppendUnique appends the items that list does not contain yet. It takes linear time per item.
func AppendUnique[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// ContainsFold reports whether names contains name, ignoring letter case.
func ContainsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// CompareTrueFirst is a comparison function that orders true before false.
func CompareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
