package provider

// HostingSubprocess is a vendor's service that is reached through the vendor's command-line program.
// It is not local. A router selects such a provider only for a request that specifies it.
const HostingSubprocess = HostingLocal + 1
