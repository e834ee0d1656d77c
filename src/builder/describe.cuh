// Added to the end of a C++ or CUDA source, after model/entry_point.h. It has the compiler describe a
// function's real signature, and make a caller that takes the arguments by their addresses.
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace kgauge_describe
{
template <class Type> using plain = typename std::decay<Type>::type;

template <class Type> constexpr kgauge_kind kind_of()
{
    return std::is_pointer<Type>::value                                 ? KGAUGE_POINTER
           : std::is_integral<Type>::value || std::is_enum<Type>::value ? KGAUGE_INTEGER
           : std::is_floating_point<Type>::value                        ? KGAUGE_FLOAT
           : std::is_trivially_destructible<Type>::value && !std::is_polymorphic<Type>::value
               ? KGAUGE_STRUCT
               : KGAUGE_UNSUPPORTED;
}

template <class Result, class... Parameters>
void signature(Result (*)(Parameters...), kgauge_entry_point *entry)
{
    static const kgauge_parameter parameters[] = {{kind_of<plain<Parameters>>(),
                                                   sizeof(plain<Parameters>),
                                                   typeid(plain<Parameters>).name()}...,
                                                  {}};
    entry->count = sizeof...(Parameters);
    entry->parameters = parameters;
    entry->returns_integer = std::is_integral<Result>::value || std::is_enum<Result>::value;
}

template <class Call> int status_of(Call call, std::true_type)
{
    return (int)call();
}

template <class Call> int status_of(Call call, std::false_type)
{
    call();
    return 0;
}

template <class Result, class... Parameters, std::size_t... places>
int call_with(Result (*function)(Parameters...), void **arguments, std::index_sequence<places...>)
{
    return status_of(
        [&] {
            return function(
                static_cast<Parameters>(*static_cast<plain<Parameters> *>(arguments[places]))...);
        },
        std::integral_constant < bool,
        std::is_integral<Result>::value || std::is_enum<Result>::value > ());
}

// The function is read through a volatile pointer, so that it is compiled as it would be by itself.
template <class Result, class... Parameters>
int call(Result (*function)(Parameters...), void **arguments)
{
    Result (*volatile hidden)(Parameters...) = function;
    return call_with(hidden, arguments, std::index_sequence_for<Parameters...>());
}

// Chooses the overload with these parameters.
template <class... Parameters> struct overload {
    template <class Result> static auto of(Result (*function)(Parameters...))
    {
        return function;
    }
};

#ifdef __CUDACC__
inline const char *reason(cudaError_t error)
{
    return error ? cudaGetErrorString(error) : nullptr;
}

template <class... Parameters>
const char *kernel(void (*function)(Parameters...), kgauge_entry_point *entry)
{
    signature(function, entry);
    return reason(cudaGetFuncBySymbol((cudaFunction_t *)&entry->address, (const void *)function));
}

template <class Type> const char *variable(Type *symbol, kgauge_entry_point *entry)
{
    entry->size = sizeof(Type);
    return reason(cudaGetSymbolAddress(&entry->address, (const void *)symbol));
}
#endif
} // namespace kgauge_describe
