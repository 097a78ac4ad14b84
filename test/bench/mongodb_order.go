package main

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// order is the standard workload's document.
type order struct {
	ID       bson.ObjectID `bson:"_id"`
	Customer struct {
		ID    int32
		Email string
	}
	Status string
	Amount bson.Decimal128
	Items  [3]struct {
		SKU      string
		Quantity int32
	}
	Note      string
	CreatedAt time.Time `bson:"created_at"`
}

// ordersBegin is the start of 2024.
const ordersBegin = 1704067200

func orderID(n int) (id bson.ObjectID) {
	binary.BigEndian.PutUint32(id[:], uint32(ordersBegin+n))
	binary.BigEndian.PutUint64(id[4:], uint64(n))
	return id
}

func newOrder(n int) order {
	digits := []byte(strconv.Itoa(n))
	spread := crc32.ChecksumIEEE(digits)
	o := order{
		ID: orderID(n), Status: []string{"new", "paid", "shipped"}[n%3],
		Note: fmt.Sprintf("leave at door %x", md5.Sum(digits)), CreatedAt: time.Unix(int64(ordersBegin+n), 0),
	}
	o.Customer.ID, o.Customer.Email = int32(spread%200000), fmt.Sprintf("user%d@example.com", spread%200000)
	o.Amount, _ = bson.ParseDecimal128(fmt.Sprintf("%d.%02d", spread%99999, n%100)) // It is a number.
	for i := range o.Items {
		o.Items[i].SKU, o.Items[i].Quantity = fmt.Sprint("sku-", (spread>>i)%5000), int32(1+(n+i)%9)
	}
	return o
}
