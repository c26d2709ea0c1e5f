package wire

import "encoding/json"

type jsonSecret struct {
	Data       map[string][]byte
	StringData map[string]string
}

// SecretValues returns the values in a Secret, a patch of a Secret, or a list of Secrets.
func SecretValues(body []byte) (values [][]byte) {
	var wire struct {
		jsonSecret
		Items []jsonSecret
	}
	_ = json.Unmarshal(body, &wire) // anything but a Secret yields no values
	for _, secret := range append(wire.Items, wire.jsonSecret) {
		for _, value := range secret.Data {
			values = append(values, value)
		}
		for _, value := range secret.StringData {
			values = append(values, []byte(value))
		}
	}
	return values
}
